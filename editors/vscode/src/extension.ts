// Wires the parts together. All judgement is in the server.
import * as vscode from 'vscode';
import type { Location } from 'vscode-languageclient/node';

import { Doctor, DOCTOR_SCHEME } from './doctor';
import { chooseAction, save } from './edits';
import { chooseFolder } from './folders';
import { LivePage } from './page';
import {
  evidenceRequest, OPEN_EVIDENCE, REMIND_TO_SAVE, REVEAL, START, type Subject, type TaskKind, type TaskParams, triageRequest,
} from './protocol';
import type { Row } from './rows';
import { Server } from './server';
import { StatusItem } from './status';
import { startTask } from './tasks';
import { TestsView } from './view';

const EVIDENCE = {
  id: 'flakesight.evidence', title: 'Evidence', column: vscode.ViewColumn.Beside, hasScript: false,
  gone: 'There is no longer any evidence for this test.',
};
const TRIAGE = {
  id: 'flakesight.triage', title: 'Test Triage', column: vscode.ViewColumn.Active, hasScript: true,
  gone: 'This folder is no longer open.',
};

type Command = (argument: never) => unknown;

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server: Server = new Server(context.extensionPath, {
    [OPEN_EVIDENCE]: (subject: Subject) => evidence.open(subject),
    [REMIND_TO_SAVE]: save,
    [START]: (params: TaskParams) => startTask(server, params),
  });
  const evidence = new LivePage(EVIDENCE, (subject: Subject) => server.ask(evidenceRequest, { subject, format: 'html' }));
  const triage = new LivePage(TRIAGE, ({ uri, name }: vscode.WorkspaceFolder) => server.ask(triageRequest, { folder: uri.toString(), name }));
  const [view, status, doctor] = [new TestsView(), new StatusItem(), new Doctor(server)];

  const inFolder = (act: (folder: vscode.WorkspaceFolder) => Promise<void>) => async (): Promise<void> => {
    const folder = await chooseFolder();
    if (folder) await act(folder);
  };
  const forFolder = (task: TaskKind): Command => inFolder(({ uri }) => startTask(server, { folder: uri.toString(), task }));
  // A row that was replaced as it was clicked comes as nothing.
  const forRow = (task: TaskKind): Command => (row?: Row) => row?.subject && startTask(server, { ...row.subject, task });
  const commands: Record<string, Command> = {
    'flakesight.restart': () => server.restart(),
    'flakesight.showLog': () => { server.log.show(); },
    'flakesight.doctor': () => doctor.show(),
    'flakesight.triage': inFolder((folder) => triage.open(folder)),
    'flakesight.runAll': forFolder('runAll'),
    'flakesight.shuffle': forFolder('shuffle'),
    'flakesight.sync': forFolder('sync'),
    [REVEAL]: reveal,
    'flakesight.view.investigate': forRow('investigate'),
    'flakesight.view.verify': forRow('verify'),
    'flakesight.view.evidence': (row?: Row) => row?.subject && evidence.open(row.subject),
    'flakesight.view.entry': (row?: Row) => row?.entry && reveal(row.entry),
    'flakesight.view.actions': (row?: Row) => row?.target && chooseAction(server, row.entry ?? row.target),
  };
  context.subscriptions.push(
    server.log, server.marks, view, status, evidence, triage,
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(name, run)),
    vscode.workspace.registerTextDocumentContentProvider(DOCTOR_SCHEME, doctor),
    server.onDidChange((overview) => {
      view.update(overview);
      status.update(overview);
      if (overview.status !== 'reading') void Promise.all([evidence.refresh(), triage.refresh()]);
    }),
    vscode.workspace.onDidChangeWorkspaceFolders(() => { view.update(server.overview); }),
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
