// A page that the server writes, in one panel that follows new runs. Its links can only open a place.
import * as vscode from 'vscode';

import { type Page, REVEAL } from './protocol';

export interface PageKind {
  id: string;
  title: string;
  column: vscode.ViewColumn;
  /** A page's own policy lets no script run but the one that the server wrote. */
  hasScript: boolean;
  /** What it says once its subject has gone. */
  gone: string;
}

export class LivePage<Topic> implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private topic: Topic | undefined;

  /** `fetch` gives null for a topic that has gone, and nothing while there is no server. */
  constructor(private readonly kind: PageKind, private readonly fetch: (topic: Topic) => Promise<Page | null | undefined>) {}

  async open(topic: Topic): Promise<void> {
    await hideHover();
    this.topic = topic;
    if (this.panel === undefined) {
      const options = { enableScripts: this.kind.hasScript, enableCommandUris: [REVEAL], enableFindWidget: true, localResourceRoots: [] };
      this.panel = vscode.window.createWebviewPanel(this.kind.id, this.kind.title, this.kind.column, options);
      this.panel.onDidDispose(() => { this.panel = this.topic = undefined; });
      this.panel.onDidChangeViewState(() => this.refresh());
    }
    this.panel.reveal(this.panel.viewColumn ?? this.kind.column);
    await this.write();
  }

  /** A page that is out of sight waits until it is shown. */
  async refresh(): Promise<void> {
    if (this.panel?.visible) await this.write();
  }

  dispose(): void {
    this.panel?.dispose();
  }

  private async write(): Promise<void> {
    const topic = this.topic;
    const page = topic === undefined ? undefined : await this.fetch(topic).catch(() => undefined);
    if (page === undefined || topic !== this.topic || this.panel === undefined) return;
    if (page) this.panel.title = `${this.kind.title}: ${page.title}`;
    // Setting the same text again changes nothing, so the scroll position stays.
    this.panel.webview.html = page?.content ?? `<meta http-equiv="Content-Security-Policy" content="default-src 'none'"><p>${this.kind.gone}</p>`;
  }
}

/** A hover whose link was clicked would stay, over what the link opens. An older VS Code lacks the command. */
export async function hideHover(): Promise<void> {
  await vscode.commands.executeCommand('editor.action.hideHover').then(undefined, () => undefined);
}
