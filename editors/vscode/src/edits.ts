// Takes an action from the side bar, and saves a file that an action has edited out of sight.
import { posix } from 'node:path';

import * as vscode from 'vscode';
import type { Location } from 'vscode-languageclient/node';

import { REMIND_TO_SAVE } from './protocol';
import type { Server } from './server';

export async function chooseAction(server: Server, at: Location): Promise<void> {
  // A `$(name)` in a label would be drawn as an icon.
  const picks = (await server.actionsAt(at)).map((action) => ({ label: action.title.replaceAll('$(', '\\$('), action }));
  const { edit, command } = (await vscode.window.showQuickPick(picks, { placeHolder: 'What do you want to do?' }))?.action ?? {};
  if (edit && await vscode.workspace.applyEdit(edit)) {
    for (const [uri] of edit.entries()) await save(uri.toString());
  }
  if (command && command.command !== REMIND_TO_SAVE) await vscode.commands.executeCommand(command.command, ...(command.arguments ?? []) as unknown[]);
}

/** Unsaved, CI and the commands would not see the change. Undo in the test's own file does not reach it, so a button does. */
export async function save(uri: string): Promise<void> {
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
  if (document.isDirty && !await document.save()) await vscode.window.showTextDocument(document);
  else void offerUndo(document);
}

async function offerUndo(document: vscode.TextDocument): Promise<void> {
  const changed = document.getText();
  if (!await vscode.window.showInformationMessage(`${posix.basename(document.uri.path)} is changed and saved.`, 'Undo')) return;
  const shown = (await vscode.window.showTextDocument(document.uri)).document;
  // After a later change it is the user's to undo, in the file that is now open.
  if (shown.getText() !== changed) return;
  await vscode.commands.executeCommand('undo');
  if (shown.isDirty) await shown.save();
}
