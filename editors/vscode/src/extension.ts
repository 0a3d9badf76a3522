// Wires the parts together. All judgement is in the server.
import * as vscode from 'vscode';
import type { Location } from 'vscode-languageclient/node';

import { EvidencePage } from './evidence';
import { DOCTOR_SCHEME, Printouts } from './printouts';
import { OPEN_EVIDENCE, REMIND_TO_SAVE, REVEAL, type Subject } from './protocol';
import { Server } from './server';
import { StatusItem } from './status';
import { type Node, TestsView } from './view';

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const evidence: EvidencePage = new EvidencePage((subject) => server.evidence(subject));
  const server = new Server(context.extensionPath, {
    [OPEN_EVIDENCE]: (subject: Subject) => evidence.open(subject),
    [REMIND_TO_SAVE]: save,
  });
  const [view, status, printouts] = [new TestsView(), new StatusItem(), new Printouts(server)];

  const commands: Record<string, (argument: never) => unknown> = {
    'flakesight.restart': () => server.restart(),
    'flakesight.showLog': () => { server.log.show(); },
    'flakesight.doctor': () => printouts.doctor(),
    'flakesight.triage': () => printouts.triage(),
    [REVEAL]: reveal,
    // A row that was replaced as it was clicked comes as nothing.
    'flakesight.view.evidence': (row?: Node) => row?.subject && evidence.open(row.subject),
    'flakesight.view.entry': (row?: Node) => row?.entry && reveal(row.entry),
    'flakesight.view.actions': async (row?: Node) => {
      if (!row?.target) return;
      await reveal(row.target);
      await vscode.commands.executeCommand('editor.action.quickFix');
    },
  };
  context.subscriptions.push(
    server.log, view, status, evidence,
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(name, run)),
    vscode.workspace.registerTextDocumentContentProvider(DOCTOR_SCHEME, printouts),
    server.onDidChange((overview) => {
      view.update(overview);
      status.update(overview);
      if (overview.status !== 'reading') void evidence.refresh();
    }),
    // Granting trust changes the restricted settings, and so comes by here too.
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration('flakesight.path')) void server.restart();
      else if (change.affectsConfiguration('flakesight')) void server.configure();
    }),
  );
  running = server;
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

async function reveal({ uri, range: { start } }: Location): Promise<void> {
  const at = new vscode.Position(start.line, start.character);
  // From the evidence page, the text belongs beside it and not over it.
  const viewColumn = (vscode.window.activeTextEditor ?? vscode.window.visibleTextEditors[0])?.viewColumn;
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), { selection: new vscode.Range(at, at), viewColumn });
}

/** An action has edited a file that may be out of sight. Unsaved, CI and the commands would not see the change. */
async function save(uri: string): Promise<void> {
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
  if (document.isDirty && !await document.save()) await vscode.window.showTextDocument(document);
}
