// One mark for one mistake. VS Code checks JSON's syntax itself, so the server's mark for that gives way.
import * as vscode from 'vscode';

const ABOUT_SYNTAX: unknown[] = ['input-malformed', 'duplicate-key'];

type Publish = (uri: vscode.Uri, diagnostics: vscode.Diagnostic[]) => void;

export class SyntaxMarks implements vscode.Disposable {
  /** The files in which the server has found bad syntax. */
  private readonly files = new Map<string, { all: vscode.Diagnostic[]; shown: number; publish: Publish }>();
  private readonly listener = vscode.languages.onDidChangeDiagnostics(({ uris }) => {
    uris.forEach((uri) => { this.update(uri); });
  });

  take(uri: vscode.Uri, all: vscode.Diagnostic[], publish: Publish): void {
    if (all.some(({ code }) => ABOUT_SYNTAX.includes(code))) {
      this.files.set(uri.toString(), { all, shown: -1, publish });
      this.update(uri);
    } else {
      this.files.delete(uri.toString());
      publish(uri, all);
    }
  }

  dispose(): void {
    this.listener.dispose();
  }

  private update(uri: vscode.Uri): void {
    const file = this.files.get(uri.toString());
    if (file === undefined) return;
    const isMarked = vscode.languages.getDiagnostics(uri).some(({ source }) => source === 'json');
    const shown = file.all.filter(({ code }) => !(isMarked && ABOUT_SYNTAX.includes(code)));
    if (shown.length === file.shown) return;
    file.shown = shown.length;
    file.publish(uri, shown);
  }
}
