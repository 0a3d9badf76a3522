// The view of troublesome and quarantined tests. Labels and tooltips are plain strings, which VS Code never renders.
import { posix } from 'node:path';

import * as vscode from 'vscode';
import type { Location } from 'vscode-languageclient/node';

import { groupsOf, iconOf } from './looks';
import { type Folder, type QuarantinedTest, REVEAL, type Subject, type TroublesomeTest } from './protocol';
import type { Overview } from './server';

export class Node extends vscode.TreeItem {
  children: Node[] = [];
  subject: Subject | null = null;
  entry: Location | null = null;
  /** Where a click leads. */
  target: Location | null = null;
}

export class TestsView implements vscode.TreeDataProvider<Node>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView('flakesight.tests', { treeDataProvider: this });
  private roots: Node[] = [];
  private shown = '';

  update(overview: Overview): void {
    const shown = JSON.stringify(overview);
    if (shown === this.shown) return;
    this.shown = shown;
    const folders = overview.folders.map(folderNode).filter((folder) => folder.children.length > 0);
    this.roots = overview.folders.length > 1 ? folders : folders.flatMap((folder) => folder.children);
    // Without rows the welcome text says it, and a message would take its place.
    const lacksReports = overview.status === 'noReports' && this.roots.length > 0;
    const advice = 'No test runs yet. Start your tests with "flakesight run". "Run Doctor", above, gives the command.';
    this.view.message = lacksReports ? advice : '';
    void vscode.commands.executeCommand('setContext', 'flakesight.state', overview.status);
    this.changed.fire(undefined);
  }

  getChildren(parent?: Node): Node[] {
    return parent?.children ?? this.roots;
  }

  getTreeItem(node: Node): Node {
    return node;
  }

  dispose(): void {
    this.view.dispose();
  }
}

function folderNode(folder: Folder): Node {
  const groups = groupsOf(folder.troublesome).map(({ code, heading, tests }) =>
    parent(`${folder.uri} ${code}`, heading, tests.map((test) => leaf(test, iconOf(code)))));
  const attention = new vscode.ThemeIcon('bell-dot', new vscode.ThemeColor('problemsWarningIcon.foreground'));
  const entries = folder.quarantined.map((test) => leaf(test, test.needsAttention ? attention : new vscode.ThemeIcon('shield')));
  if (entries.length > 0) groups.push(parent(`${folder.uri} quarantined`, 'Quarantined', entries));
  const node = parent(folder.uri, fileName(folder.uri), groups);
  node.description = false;
  return node;
}

/** Its id keeps it folded or open through a refresh. */
function parent(id: string, label: string, children: Node[]): Node {
  const node = new Node(label, vscode.TreeItemCollapsibleState.Expanded);
  return Object.assign(node, { id, children, description: String(children.length) });
}

function leaf(test: TroublesomeTest | QuarantinedTest, icon: vscode.ThemeIcon): Node {
  const node = new Node(test.name);
  const entry = 'entry' in test ? test.entry : null;
  const isAboutEntry = 'needsAttention' in test && test.needsAttention;
  const target = isAboutEntry ? entry : test.location ?? entry;
  Object.assign(node, { subject: test.subject, entry, target });
  node.iconPath = icon;
  // A side bar is narrow, so the numbers come without their words.
  const file = test.location ? ` · ${fileName(test.location.uri)}` : '';
  node.description = 'failed' in test ? `${test.failed} of ${test.runs}${file}` : test.summary;
  node.tooltip = [...test.details.slice(0, 1), test.summary, ...test.details.slice(1)].join('\n');
  node.contextValue = ['test', test.subject && 'evidence', entry && 'entry'].filter(Boolean).join(' ');
  if (target) node.command = { title: 'Open', command: REVEAL, arguments: [target] };
  return node;
}

function fileName(uri: string): string {
  return posix.basename(vscode.Uri.parse(uri).path);
}
