// The rows of the side bar. Labels and tooltips are plain strings, which VS Code never renders.
import { posix } from 'node:path';

import { ThemeColor, ThemeIcon, TreeItem, TreeItemCollapsibleState, Uri } from 'vscode';
import type { Location } from 'vscode-languageclient/node';

import { type Folder, type QuarantinedTest, REVEAL, START, type Subject, type TroublesomeTest } from './protocol';
import { statusOf } from './server';

const WARNING = new ThemeColor('problemsWarningIcon.foreground');

/** Each has a shape of its own, for those who cannot tell the colours apart. */
const ICONS = new Map([
  ['broken', new ThemeIcon('error', new ThemeColor('problemsErrorIcon.foreground'))],
  ['flaky', new ThemeIcon('warning', WARNING)],
  ['suspect', new ThemeIcon('question', new ThemeColor('problemsInfoIcon.foreground'))],
  ['cause-found', new ThemeIcon('search')],
  ['duplicate-name', new ThemeIcon('copy')],
  ['needs-review', new ThemeIcon('eye')],
  ['quarantined', new ThemeIcon('shield')],
]);

export class Row extends TreeItem {
  children: Row[] = [];
  subject: Subject | null = null;
  entry: Location | null = null;
  /** Where a click leads. */
  target: Location | null = null;

  /** Its id keeps it folded or open through a refresh. */
  static parent(id: string, label: string, children: Row[]): Row {
    return Object.assign(new Row(label, TreeItemCollapsibleState.Expanded), { id, children });
  }

  leadingTo(target: Location | null): this {
    this.target = target;
    if (target) this.command = { title: 'Open', command: REVEAL, arguments: [target] };
    return this;
  }
}

/** The tests in the server's order, the worst first. One culprit's victims stand together, in the place of their worst. */
export function rowsOf(folder: Folder): Row[] {
  const [rows, culprits] = [[] as Row[], new Map<string, Row>()];
  for (const test of folder.troublesome) {
    if (test.polluter === null) {
      rows.push(testRow(test));
      continue;
    }
    const { name, location } = test.polluter;
    const id = JSON.stringify([folder.uri, name, location?.uri]);
    const culprit = culprits.get(id) ?? Row.parent(id, name, []).leadingTo(location);
    if (!culprits.has(id)) rows.push(culprit);
    culprits.set(id, culprit);
    const victims = culprit.children.push(testRow(test));
    culprit.iconPath = new ThemeIcon('bug', WARNING);
    culprit.description = `pollutes ${victims} ${victims === 1 ? 'test' : 'tests'}${inFile(location)}`;
  }
  if (folder.quarantined.length > 0) {
    const entries = Row.parent(`${folder.uri} quarantined`, 'Quarantined', folder.quarantined.map(entryRow));
    rows.push(Object.assign(entries, { description: String(folder.quarantined.length) }));
  }
  return rows;
}

/** For a window with several folders, where no welcome text can speak for one that has no rows. */
export function folderRow(folder: Folder, name: string): Row {
  const rows = rowsOf(folder);
  if (rows.length > 0) return Row.parent(folder.uri, name, rows);
  if (statusOf([folder]) === 'ready') return Row.parent(folder.uri, name, [new Row(`Nothing flaky in ${folder.runs} runs`)]);
  const start = new Row('Run the tests 5 times');
  start.description = folder.runs === 0 ? 'no runs yet' : 'too few runs to tell';
  start.iconPath = new ThemeIcon('play');
  start.command = { title: 'Run', command: START, arguments: [{ folder: folder.uri, task: 'runAll' }] };
  return Row.parent(folder.uri, name, [start]);
}

function testRow(test: TroublesomeTest): Row {
  const row = leaf(test, test.tasks).leadingTo(test.location);
  row.iconPath = ICONS.get(test.isQuarantined ? 'quarantined' : test.code ?? test.verdict) ?? new ThemeIcon('info');
  // A side bar is narrow, so the numbers come without their words.
  row.description = `${test.cause ?? test.heading} · ${test.failed} of ${test.runs}${inFile(test.location)}`;
  return row;
}

function entryRow(test: QuarantinedTest): Row {
  const row = leaf(test, test.entry ? ['entry'] : []).leadingTo(test.needsAttention ? test.entry : test.location ?? test.entry);
  row.iconPath = test.needsAttention ? new ThemeIcon('bell-dot', WARNING) : ICONS.get('quarantined');
  return Object.assign(row, { entry: test.entry, description: test.summary });
}

/** `buttons` are the words that the menus in package.json look for. */
function leaf(test: TroublesomeTest | QuarantinedTest, buttons: string[]): Row {
  const row = new Row(test.name);
  row.subject = test.subject;
  row.tooltip = [...test.details.slice(0, 1), test.summary, ...test.details.slice(1)].join('\n');
  row.contextValue = ['test', ...(test.subject ? ['evidence'] : []), ...buttons].join(' ');
  return row;
}

function inFile(location: Location | null): string {
  return location ? ` · ${posix.basename(Uri.parse(location.uri).path)}` : '';
}
