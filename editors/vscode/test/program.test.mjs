// Which program the extension runs, and what a workspace may tell it.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';

import { Editor, packaged } from './support/editor.mjs';
import { BINARY, Project, report, retry } from './support/project.mjs';

const project = new Project();
const planted = join(project.root, 'bin/flakesight');
let editor, page;

before(async () => {
  const flaky = (name) => report(Date.UTC(2020, 0, 1), [['test_pay', name, retry('boom')]]);
  project.write('test_pay.py', 'def test_inside():\n    pass\n\n\ndef test_outside():\n    pass\n');
  project.write('conftest.py', "open('imported', 'w')\n");
  project.write('junit.xml', flaky('test_inside'));
  project.write('../elsewhere/junit.xml', flaky('test_outside'));
  project.write('bin/flakesight', '#!/bin/sh\ntouch "$0.ran"\n', { mode: 0o755 });
  project.write('.vscode/settings.json', { 'flakesight.path': planted, 'flakesight.reports': ['../elsewhere'] });
  editor = await Editor.open({ vsix: packaged(), project, file: 'test_pay.py', trusted: false });
  page = editor.page;
});
after(() => editor?.close());

const told = (words) => editor.toast(words).waitFor();

test('without a server it says how to get one', async () => {
  await told('cargo install');
  await editor.status.click();
  await editor.view.getByText('The flakesight server was not found').waitFor();
});

test('a path that a workspace could supply is refused', async () => {
  editor.configure({ 'flakesight.path': 'bin/flakesight' }, 'Machine');
  await told('Give an absolute path');
});

test('the user\'s path applies at once, and an untrusted workspace cannot lead outside itself', async () => {
  editor.configure({ 'flakesight.path': BINARY }, 'Machine');
  await editor.expectRows(['test_inside Flaky · 1 of 1 · test_pay.py']);
});

test('an untrusted workspace starts nothing', async () => {
  for (const start of [() => editor.lens('Run 20 times').click(), () => editor.command('flakesight: Run the Tests 5 Times')]) {
    await editor.command('Notifications: Clear All Notifications');
    await start();
    await told('starts nothing in a workspace that you do not trust');
  }
  assert.equal(await page.locator('.xterm').count(), 0);
  assert.ok(!existsSync(join(project.root, 'imported')));
});

test('a trusted workspace may name reports, but still not the program', async () => {
  await editor.command('Workspaces: Manage Workspace Trust');
  await page.getByRole('button', { name: /^Trust\b/ }).first().click();
  await editor.expectRows(['test_outside Flaky · 1 of 1 · test_pay.py']);
  await page.getByRole('button', { name: /^Close Modal Editor/ }).click();
  await editor.command('flakesight: Restart Server');
  project.write('../elsewhere/junit-2.xml', report(Date.UTC(2020, 0, 2), [['test_pay', 'test_outside']]));
  await editor.expectRows(['test_outside Flaky · 1 of 2 · test_pay.py']);
  assert.ok(!existsSync(`${planted}.ran`));
});
