// The evidence page. The server writes it; it runs no script, and its links can only open a place.
import * as vscode from 'vscode';

import { type Page, REVEAL, type Subject } from './protocol';

const GONE = 'There is no longer any evidence for this test.';

export class EvidencePage implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private subject: Subject | undefined;

  /** `fetch` gives null for a test without evidence, and nothing while there is no server. */
  constructor(private readonly fetch: (subject: Subject) => Promise<Page | null | undefined>) {}

  async open(subject: Subject): Promise<void> {
    // A hover whose link was clicked would stay, over the page. An older VS Code lacks the command.
    await vscode.commands.executeCommand('editor.action.hideHover').then(undefined, () => undefined);
    this.subject = subject;
    if (this.panel === undefined) {
      const options = { enableScripts: false, enableCommandUris: [REVEAL], enableFindWidget: true, localResourceRoots: [] };
      this.panel = vscode.window.createWebviewPanel('flakesight.evidence', 'Evidence', vscode.ViewColumn.Beside, options);
      this.panel.onDidDispose(() => { this.panel = this.subject = undefined; });
    }
    this.panel.reveal(this.panel.viewColumn ?? vscode.ViewColumn.Beside);
    await this.refresh();
  }

  async refresh(): Promise<void> {
    const subject = this.subject;
    const page = subject && await this.fetch(subject).catch(() => undefined);
    if (page === undefined || subject !== this.subject || this.panel === undefined) return;
    if (page) this.panel.title = `Evidence: ${page.title}`;
    // Setting the same text again changes nothing, so the scroll position stays.
    this.panel.webview.html = page?.content ?? `<meta http-equiv="Content-Security-Policy" content="default-src 'none'"><p>${GONE}</p>`;
  }

  dispose(): void {
    this.panel?.dispose();
  }
}
