// What the command line prints: the doctor's findings and the triage page.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

import * as vscode from 'vscode';

import { offer, type Server } from './server';
import { serverSettings } from './settings';

export const DOCTOR_SCHEME = 'flakesight-doctor';

export class Printouts implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private doctorsText = '';

  constructor(private readonly server: Server) {}

  provideTextDocumentContent(): string {
    return this.doctorsText;
  }

  async doctor(): Promise<void> {
    const printed = await this.run(['doctor']);
    if (printed === undefined) return;
    const uri = vscode.Uri.from({ scheme: DOCTOR_SCHEME, path: 'flakesight doctor' });
    this.doctorsText = printed;
    this.changed.fire(uri);
    await vscode.window.showTextDocument(uri);
  }

  async triage(): Promise<void> {
    const printed = await this.run(['tests', '--format', 'html']);
    if (printed === undefined) return;
    // The page's own policy lets nothing run but its filter.
    const options = { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [] };
    vscode.window.createWebviewPanel('flakesight.triage', 'Test Triage', vscode.ViewColumn.Active, options).webview.html = printed;
  }

  private async run(words: string[]): Promise<string | undefined> {
    const program = this.server.program();
    const root = program === undefined ? undefined : await chooseFolder();
    if (program === undefined || root === undefined) return undefined;
    const flags = ['--root', root, '--settings', JSON.stringify(serverSettings())];
    const options = { cwd: root, env: { ...process.env, NO_COLOR: '1' }, maxBuffer: Infinity };
    const progress = { location: vscode.ProgressLocation.Window, title: 'flakesight' };
    try {
      return (await vscode.window.withProgress(progress, () => promisify(execFile)(program, [...words, ...flags], options))).stdout;
    } catch (error) {
      const { stderr, message } = error as Error & { stderr?: string };
      this.server.log.error(message);
      void offer(`flakesight: ${stderr?.split('\n').find((line) => line.startsWith('error')) ?? message}`, 'Show Log', 'flakesight.showLog');
      return undefined;
    }
  }
}

async function chooseFolder(): Promise<string | undefined> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (folders.length === 0) void vscode.window.showInformationMessage('flakesight: open a folder first.');
  return (folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0])?.uri.fsPath;
}
