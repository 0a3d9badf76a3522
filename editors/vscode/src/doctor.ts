// Shows what `flakesight doctor` prints.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

import * as vscode from 'vscode';

import { chooseFolder, isOpenedAs } from './folders';
import { offer, type Server } from './server';
import { serverSettings } from './settings';

export const DOCTOR_SCHEME = 'flakesight-doctor';

export class Doctor implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private text = '';

  constructor(private readonly server: Server) {}

  provideTextDocumentContent(): string {
    return this.text;
  }

  async show(): Promise<void> {
    const program = this.server.program();
    const opened = program === undefined ? undefined : await chooseFolder();
    if (program === undefined || opened === undefined) return;
    const settings = this.server.overview.folders.find((folder) => isOpenedAs(folder, opened))?.settings ?? serverSettings();
    const options = { cwd: opened.uri.fsPath, env: { ...process.env, NO_COLOR: '1' }, maxBuffer: Infinity };
    const run = (): Promise<{ stdout: string }> => promisify(execFile)(program, ['doctor', '--settings', JSON.stringify(settings)], options);
    try {
      this.text = (await vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: 'flakesight' }, run)).stdout;
    } catch (error) {
      const { stderr, message } = error as Error & { stderr?: string };
      this.server.log.error(message);
      void offer(`flakesight: ${stderr?.split('\n').find((line) => line.startsWith('error')) ?? message}`, 'Show Log', 'flakesight.showLog');
      return;
    }
    const uri = vscode.Uri.from({ scheme: DOCTOR_SCHEME, path: 'flakesight doctor' });
    this.changed.fire(uri);
    await vscode.window.showTextDocument(uri);
  }
}
