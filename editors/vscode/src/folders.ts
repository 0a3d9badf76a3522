// Between the window's folders and the server's, whose root may lie above the folder that was opened.
import * as vscode from 'vscode';

import type { Folder } from './protocol';

export function isOpenedAs(folder: Folder, opened: vscode.WorkspaceFolder): boolean {
  return folder.openedAs.some((uri) => vscode.Uri.parse(uri).fsPath === opened.uri.fsPath);
}

/** In the window's order, each with the window's name for it. */
export function withNames(folders: Folder[]): [Folder, string][] {
  const names = new Map<Folder, string[]>();
  for (const opened of vscode.workspace.workspaceFolders ?? []) {
    const folder = folders.find((one) => isOpenedAs(one, opened));
    if (folder) names.set(folder, [...names.get(folder) ?? [], opened.name]);
  }
  return [...names].map(([folder, all]) => [folder, all.join(', ')]);
}

export async function chooseFolder(): Promise<vscode.WorkspaceFolder | undefined> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (folders.length === 0) void vscode.window.showInformationMessage('flakesight: open a folder first.');
  return folders.length > 1 ? vscode.window.showWorkspaceFolderPick() : folders[0];
}
