// The status bar item. In a project without reports it stays out of sight.
import * as vscode from 'vscode';

import type { Overview } from './server';

const COUNTED = ['broken', 'flaky', 'suspect'];

export class StatusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem('flakesight.status', vscode.StatusBarAlignment.Left);

  constructor() {
    this.item.name = 'flakesight';
    this.item.command = 'flakesight.tests.focus';
  }

  update(overview: Overview): void {
    const shown = describe(overview);
    if (shown === undefined) {
      this.item.hide();
      return;
    }
    [this.item.text, this.item.tooltip] = shown;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}

/** Its text and its tooltip. */
function describe({ status, folders }: Overview): [string, string] | undefined {
  if (status === 'missing') return ['$(warning) flakesight', 'The flakesight server was not found'];
  if (status === 'stopped') return ['$(warning) flakesight', 'The flakesight server has stopped'];
  if (status === 'refused') return ['$(warning) flakesight', 'No test report could be read'];
  if (status !== 'ready' && status !== 'fewRuns') return undefined;
  // The triage page counts in the same way, quarantined tests included.
  const tests = folders.flatMap((folder) => folder.troublesome);
  const counts = COUNTED.flatMap((verdict) => {
    const { length } = tests.filter((test) => test.verdict === verdict);
    return length > 0 ? [`${length} ${verdict}`] : [];
  });
  const sum = (numbers: number[]): number => numbers.reduce((all, one) => all + one, 0);
  const lines = [
    `Tests: ${sum(folders.map((folder) => folder.tests))}`,
    `runs: ${sum(folders.map((folder) => folder.runs))}`,
    `quarantined: ${sum(folders.map((folder) => folder.quarantined.length))}`,
  ];
  return [`$(beaker) ${counts.join(', ') || '0 flaky'}`, `flakesight · ${lines.join(', ')}`];
}
