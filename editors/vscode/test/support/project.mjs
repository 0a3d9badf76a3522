// Scratch projects, and the real binary to run in them.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

export const REPOSITORY = resolve(import.meta.dirname, '../../../..');
export const BINARY = resolve(REPOSITORY, process.env.FLAKESIGHT ?? join(process.env.CARGO_TARGET_DIR ?? 'target', 'debug/flakesight'));

/** Failure text that would be live if anything rendered it. `MARKS` must each be shown as they are. */
const MARKS = ['[run](command:workbench.action.quit)', '<img src=x onerror=alert(1)>', '**bold**', '</script>', '![i](x.png)', '$(bug)'];
export const HOSTILE = `\`\`\` ${MARKS.join(' ')} <a href="command:x">y</a>`;

/** `part` of a page shows `HOSTILE` as it is, and has no links but `links`. */
export async function assertInert(part, links) {
  const text = await part.innerText();
  assert.deepEqual(MARKS.filter((mark) => !text.includes(mark)), [], text);
  assert.deepEqual(await part.locator('a').allTextContents(), links);
  assert.equal(await part.locator('img, script, .codicon-bug').count(), 0);
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'flakesight-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

export const escape = (text) => text.replace(/[<>&"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
export const failure = (message, text = '', tag = 'failure') => `<${tag} message="${escape(message)}">${escape(text)}</${tag}>`;
export const retry = (message, text) => failure(message, text, 'flakyFailure');

/** `cases` are each a classname, a name and a result. */
export function report(time, cases) {
  const lines = cases.map(([classname, name, result = '']) => `<testcase classname="${classname}" name="${escape(name)}">${result}</testcase>\n`);
  return `<testsuite name="pytest" timestamp="${new Date(time).toISOString()}">\n${lines.join('')}</testsuite>\n`;
}

export const inDays = (days) => new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10);

export class Project {
  constructor(name = 'shop') {
    this.root = join(scratchFolder(), name);
    this.write('flakesight.toml', '');
  }

  write(path, content, options) {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), typeof content === 'string' ? content : JSON.stringify(content, null, 2), options);
  }

  read(path) {
    return readFileSync(join(this.root, path), 'utf8');
  }

  run(...words) {
    return execFileSync(BINARY, words, { cwd: this.root, encoding: 'utf8', maxBuffer: Infinity, env: { PATH: process.env.PATH, XDG_STATE_HOME: dirname(this.root) } });
  }
}
