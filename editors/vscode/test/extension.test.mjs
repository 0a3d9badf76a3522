// One user's first minutes with the packaged extension, which has the server inside.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';

import { eventually } from './support/browser.mjs';
import { Editor, packaged } from './support/editor.mjs';
import { assertInert, BINARY, failure, HOSTILE, Project, report, retry } from './support/project.mjs';

// Each of these signs means something in a link.
const ODD = 'test_refund[100%25 (a) & #b]';
const project = new Project('my shop');
let editor, page;

before(async () => {
  project.write('tests/test_pay.py', 'def test_charge():\n    assert True\n\n\ndef test_refund(amount):\n    assert True\n');
  project.write('pytest.ini', '[pytest]\n');
  project.write('CODEOWNERS', '* @payments\n');
  editor = await Editor.open({ vsix: packaged('--server', BINARY), project, file: 'tests/test_pay.py' });
  page = editor.page;
});
after(() => editor?.close());

let runs = 0;
function run(charge, refund) {
  runs += 1;
  const cases = [['tests.test_pay', 'test_charge', charge], ['tests.test_pay', ODD, refund]];
  project.write(`reports/${runs}.xml`, report(Date.UTC(2020, 0, runs), cases));
}

const squiggles = (kind) => page.locator(`.monaco-editor .squiggly-${kind}`);
const expectCount = (locator, count) => eventually(async () => assert.equal(await locator.count(), count));

test('without runs the view gives the command that makes some, and the status bar stays empty', async () => {
  await editor.command('Focus on Flaky Tests View');
  await editor.view.getByText('flakesight run --repeat 10').waitFor();
  assert.equal(await editor.status.count(), 0);
  await editor.view.getByText('Show the Command for This Project').click();
  await page.locator('.view-line', { hasText: /flakesight.run.--repeat.10.--.pytest/ }).waitFor();
  assert.ok(!existsSync(join(project.root, '.flakesight')));
  await editor.command('View: Close Editor');
});

test('a report brings the squiggle, the view and the status bar item', async () => {
  run(retry('TimeoutError: no reply from localhost:40123'), '');
  await expectCount(squiggles('warning'), 1);
  await editor.expectWarningOn('test_charge');
  await editor.expectRows(['Flaky 1', 'test_charge 1 of 1 · test_pay.py']);
  assert.equal((await editor.status.innerText()).trim(), '1 flaky');
});

test('the hover gives the evidence, once', async () => {
  const text = await (await editor.hover('test_charge', 'passed on a retry')).innerText();
  assert.equal(text.split('TimeoutError: no reply from localhost:<port>').length, 2, text);
});

test('a new report changes the view', async () => {
  run('', failure(HOSTILE, `Traceback\n${HOSTILE}`));
  await editor.expectRows(['Flaky 1', 'test_charge 1 of 2 · test_pay.py', 'Suspect 1', `${ODD} 1 of 2 · test_pay.py`]);
});

test('failure text is plain text in the hover, the tooltip and the evidence page', async () => {
  await editor.view.getByText('test_refund').hover();
  await assertInert(page.locator('.context-view .monaco-hover', { hasText: 'test_refund' }), []);
  const hover = await editor.hover('test_refund', 'Open the full evidence');
  await assertInert(hover.locator('.markdown-hover'), ['Open the full evidence']);
  await hover.getByText('Open the full evidence').click();
  const evidence = await editor.webview(ODD);
  await assertInert(evidence.locator('body'), ['tests/test_pay.py:5', 'reports/2.xml', 'reports/2.xml', 'reports/1.xml']);
});

test('the evidence page follows new runs, and its links open their places', async () => {
  run('', '');
  await (await editor.webview('reports/3.xml')).getByText('reports/2.xml').first().click();
  await page.locator('.tab.active', { hasText: '2.xml' }).waitFor();
  await page.locator('[id="status.editor.selection"]', { hasText: 'Ln 3,' }).waitFor();
  await editor.command('View: Close All Editors');
});

test('the triage page opens in the editor, where its filter works', async () => {
  await editor.command('flakesight: Open Triage Page');
  const triage = await editor.webview('Test triage: my shop');
  await triage.locator('#filter').fill('refund');
  await expectCount(triage.locator('.test:visible'), 1);
  await editor.view.getByText('test_charge').click();
  await page.locator('.tab.active', { hasText: 'test_pay.py' }).waitFor();
});

test('a setting applies without a restart, and so does its removal', async () => {
  await expectCount(squiggles('warning'), 1);
  project.write('.vscode/settings.json', { 'flakesight.severity': { flaky: 'error' } });
  await expectCount(squiggles('error'), 1);
  project.write('.vscode/settings.json', {});
  await expectCount(squiggles('warning'), 1);
});

test('a default of VS Code does not win over flakesight.toml', async () => {
  project.write('flakesight.toml', 'thresholds.window = 2');
  await editor.expectRows(['Suspect 1', `${ODD} 1 of 2 · test_pay.py`]);
  project.write('flakesight.toml', '');
  await expectCount(squiggles('warning'), 1);
});

test('a quick fix quarantines the test, and the register is saved', async () => {
  await editor.act('test_charge', 'Quarantine "tests.test_pay::test_charge"');
  const [entry] = await eventually(() => JSON.parse(project.read('quarantine.json')).quarantines);
  assert.deepEqual([entry.testId, entry.owner], ['tests.test_pay::test_charge', '@payments']);
  await expectCount(squiggles('warning'), 0);
  await editor.view.getByText('Quarantined').waitFor();
  assert.match(project.run('check'), /hint\[quarantined\]/);
});

test('forgetting asks first', async () => {
  await editor.act('test_refund', 'Forget the evidence');
  await page.locator('.notification-toast').getByRole('button', { name: 'Forget', exact: true }).click();
  await eventually(async () => assert.equal((await editor.status.innerText()).trim(), '0 flaky'));
  assert.doesNotMatch(project.run('tests'), /test_refund/);
});

test('an error in the register is marked as it is typed, and its schema describes the fields', async () => {
  // A click is lost while VS Code replaces the rows.
  await eventually(async () => {
    await editor.view.getByText('test_charge').hover();
    await editor.view.getByRole('button', { name: 'Go to the Entry' }).click({ timeout: 2000 });
    await page.locator('.tab.active', { hasText: 'quarantine.json' }).waitFor({ timeout: 2000 });
  });
  await editor.hover('expiresOn', 'The last day on which the entry holds');
  await page.keyboard.press('Escape');
  await page.mouse.dblclick(...await editor.middleOf('owner'));
  await page.keyboard.type('onwer');
  await squiggles('error').first().waitFor();
  await editor.hover('onwer', 'did you mean "owner"?');
  assert.match(project.read('quarantine.json'), /"owner"/);
});
