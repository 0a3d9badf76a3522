// A window with several folders, one of which has a remote with the team's runs.
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { Editor, packaged } from './support/editor.mjs';
import { BINARY, Project, report, retry } from './support/project.mjs';

test('each folder has the name that the workspace gives it, and one without runs can fetch them', async (context) => {
  const [back, front, docs] = [new Project('app'), new Project('app'), new Project('docs')];
  for (const [project, name] of [[back, 'test_back'], [front, 'test_front'], [docs, 'test_links']]) {
    project.write('test_app.py', `def ${name}():\n    pass\n`);
    project.write('junit.xml', report(Date.now(), [['test_app', name, retry('boom')]]));
  }
  const git = (...words) => execFileSync('git', words, { cwd: docs.root });
  git('init', '--quiet', '--bare', '../remote');
  git('init', '--quiet');
  git('remote', 'add', 'origin', join(docs.root, '../remote'));
  docs.run('record', 'junit.xml', '--commit', 'a'.repeat(40), '--branch', 'main', '--run-id', '1');
  docs.run('sync');
  for (const local of ['junit.xml', '.flakesight', '.git/flakesight']) rmSync(join(docs.root, local), { recursive: true });
  back.write('../shop.code-workspace', { folders: [{ name: 'Backend', path: back.root }, { name: 'Frontend', path: front.root }, { path: docs.root }] });

  const editor = await Editor.open({ vsix: packaged('--server', BINARY), project: back, file: 'test_app.py', workspace: '../shop.code-workspace' });
  context.after(() => editor.close());
  await editor.status.click();
  const known = ['Backend', 'test_back Flaky · 1 of 1 · test_app.py', 'Frontend', 'test_front Flaky · 1 of 1 · test_app.py', 'docs'];
  await editor.expectRows([...known, 'Run the tests 5 times no runs yet']);

  await editor.finishTask(async () => {
    await editor.command("flakesight: Fetch the Team's History");
    await editor.page.locator('.quick-input-widget .monaco-list-row', { hasText: 'docs' }).click();
  });
  await editor.expectRows([...known, 'test_links Flaky · 1 of 1 · test_app.py']);
});
