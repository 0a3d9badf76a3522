// The view of troublesome and quarantined tests in the side bar.
import * as vscode from 'vscode';

import { withNames } from './folders';
import { folderRow, type Row, rowsOf } from './rows';
import type { Overview, Status } from './server';

/** Shown above the rows. Without rows, the welcome texts in package.json say it. */
const ADVICE: Partial<Record<Status, string>> = {
  noReports: 'No test runs yet. The play button above runs the tests 5 times.',
  fewRuns: 'Few runs so far. Run the tests again with the play button above.',
};

export class TestsView implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView('flakesight.tests', { treeDataProvider: this });
  private roots: Row[] = [];
  private shown = '';

  update({ status, folders }: Overview): void {
    const named = withNames(folders);
    const shown = JSON.stringify([status, named]);
    if (shown === this.shown) return;
    this.shown = shown;
    const rows = named.flatMap(([folder]) => rowsOf(folder));
    this.roots = named.length > 1 && rows.length > 0 ? named.map(([folder, name]) => folderRow(folder, name)) : rows;
    this.view.message = rows.length > 0 ? ADVICE[status] ?? '' : '';
    void vscode.commands.executeCommand('setContext', 'flakesight.state', status);
    void vscode.commands.executeCommand('setContext', 'flakesight.hasRemote', folders.some((folder) => folder.hasRemote));
    this.changed.fire(undefined);
  }

  getChildren(parent?: Row): Row[] {
    return parent?.children ?? this.roots;
  }

  getTreeItem(row: Row): Row {
    return row;
  }

  dispose(): void {
    this.view.dispose();
  }
}
