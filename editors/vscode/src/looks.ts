// How the view and the status bar group and draw the server's findings.
import { ThemeColor, ThemeIcon } from 'vscode';

import type { TroublesomeTest } from './protocol';

/** The gravest first. Each has a shape of its own, for those who cannot tell the colours apart. */
const ICONS = new Map([
  ['broken', new ThemeIcon('error', new ThemeColor('problemsErrorIcon.foreground'))],
  ['flaky', new ThemeIcon('warning', new ThemeColor('problemsWarningIcon.foreground'))],
  ['suspect', new ThemeIcon('question', new ThemeColor('problemsInfoIcon.foreground'))],
  ['cause-found', new ThemeIcon('search')],
  ['duplicate-name', new ThemeIcon('copy')],
  ['needs-review', new ThemeIcon('eye')],
]);

export function iconOf(code: string): ThemeIcon {
  return ICONS.get(code) ?? new ThemeIcon('info');
}

export interface Group {
  code: string;
  heading: string;
  tests: TroublesomeTest[];
}

export function groupsOf(tests: TroublesomeTest[]): Group[] {
  const codes = new Set([...ICONS.keys(), ...tests.map((test) => test.code)]);
  return [...codes].flatMap((code) => {
    const own = tests.filter((test) => test.code === code);
    return own[0] ? [{ code, heading: own[0].heading, tests: own }] : [];
  });
}
