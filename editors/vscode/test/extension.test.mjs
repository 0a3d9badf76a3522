// One user's first minutes with the packaged extension, which has the server inside.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';

import { eventually } from './support/browser.mjs';
import { Editor, packaged } from './support/editor.mjs';
import { assertInert, BINARY, failure, HOSTILE, inDays, Project, report, retry } from './support/project.mjs';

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

test('without runs the view offers to make some, and the status bar stays empty', async () => {
  await editor.command('Focus on Flaky Tests View');
  await editor.view.getByText('No test runs yet').waitFor();
  assert.equal(await editor.status.count(), 0);
  assert.equal(await editor.view.getByText("Fetch the Team's History").count(), 0);
  await editor.view.getByText('The doctor').click();
  await page.locator('.view-line', { hasText: /flakesight.run.--repeat.10.--.pytest/ }).waitFor();
  assert.ok(!existsSync(join(project.root, '.flakesight')));
  await editor.command('View: Close Editor');
});

test('the walkthrough leads from finding a test to sharing its history', async () => {
  await editor.command('Welcome: Open Walkthrough');
  await page.locator('.quick-input-widget .monaco-list-row', { hasText: 'Fix Your First Flaky Test' }).click();
  await editor.webview('A flaky test passes and fails on the same code');
  await editor.command('View: Close Editor');
});

test('a report brings the squiggle, the view and the status bar item', async () => {
  run(retry('TimeoutError: no reply from localhost:40123'), '');
  await expectCount(squiggles('warning'), 1);
  await editor.expectWarningOn('test_charge');
  await editor.expectRows(['test_charge Flaky · 1 of 1 · test_pay.py']);
  await editor.view.getByText('Run the tests again').waitFor();
  assert.equal((await editor.status.innerText()).trim(), '1 flaky');
});

test('the hover gives the evidence, once', async () => {
  const text = await (await editor.hover('test_charge', 'passed on a retry')).innerText();
  assert.equal(text.split('TimeoutError: no reply from localhost:<port>').length, 2, text);
});

test('a new report changes the view', async () => {
  run('', failure(HOSTILE, `Traceback\n${HOSTILE}`));
  await editor.expectRows([`${ODD} Suspect · 1 of 2 · test_pay.py`, 'test_charge Flaky · 1 of 2 · test_pay.py']);
});

test('failure text is plain text in the hover, the tooltip and the evidence page', async () => {
  await editor.view.getByText('test_refund').hover();
  await assertInert(page.locator('.context-view .monaco-hover', { hasText: 'test_refund' }), []);
  const hover = await editor.hover('test_refund', 'Open the full evidence');
  await assertInert(hover.locator('.markdown-hover'), ['Run 20 times', 'Find the cause', 'Verify the fix', 'Open the full evidence']);
  await hover.getByText('Open the full evidence').click();
  const evidence = await editor.webview(ODD);
  await assertInert(evidence.locator('body'), ['tests/test_pay.py:5', 'reports/2.xml', 'reports/2.xml', 'reports/1.xml']);
  const overflow = await evidence.locator('td').evaluateAll((all) => Math.max(...all.map((cell) => cell.getBoundingClientRect().right)) - innerWidth);
  assert.ok(overflow <= 0, `beside the code, the runs are cut by ${overflow} pixels`);
});

test('the evidence page follows new runs, and its links open their places', async () => {
  run('', '');
  await (await editor.webview('reports/3.xml')).getByText('reports/2.xml').first().click();
  await page.locator('.tab.active', { hasText: '2.xml' }).waitFor();
  await page.locator('[id="status.editor.selection"]', { hasText: 'Ln 3,' }).waitFor();
  await editor.command('View: Close All Editors');
});

test('the triage page opens once, ranks as the side bar does, follows new runs with its filter, and links to the tests', async () => {
  await editor.command('flakesight: Open Triage Page');
  await editor.command('flakesight: Open Triage Page');
  let triage = await editor.webview('Test triage: my shop');
  assert.equal(await page.locator('.tab', { hasText: 'Test Triage' }).count(), 1);
  const names = await triage.locator('.test .name').evaluateAll((all) => all.map((name) => name.firstChild.textContent.trim()));
  assert.deepEqual((await editor.rows()).map((row) => row.replace(/ \w+ · .*/, '')), names);

  await triage.locator('#filter').fill('refund');
  await expectCount(triage.locator('.test:visible'), 1);
  project.write('reports/other.xml', report(Date.UTC(2019, 0, 1), [['tests.test_other', 'test_other']]));
  triage = await editor.webview('in 4 runs');
  await expectCount(triage.locator('.test:visible'), 1);
  await triage.locator('.test:visible .name a').click();
  await page.locator('.tab.active', { hasText: 'test_pay.py' }).waitFor();
  await page.locator('[id="status.editor.selection"]', { hasText: 'Ln 5,' }).waitFor();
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
  await editor.expectRows([`${ODD} Suspect · 1 of 2 · test_pay.py`]);
  project.write('flakesight.toml', '');
  await expectCount(squiggles('warning'), 1);
});

test('a quarantine that was made from the test\'s file can be undone', async () => {
  await editor.act('test_charge', 'Quarantine "tests.test_pay::test_charge"');
  await editor.view.getByText('Quarantined').waitFor();
  await editor.toast('quarantine.json is changed and saved').getByRole('button', { name: 'Undo' }).click();
  await editor.view.getByText('Quarantined').waitFor({ state: 'detached' });
  await eventually(() => assert.doesNotMatch(project.run('check'), /quarantine/));
  await editor.view.getByText('test_charge').click();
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
  await eventually(async () => assert.equal((await editor.status.innerText()).trim(), '1 flaky'));
  assert.doesNotMatch(project.run('tests'), /test_refund/);
});

test('renewing from the side bar saves the register', async () => {
  const register = JSON.parse(project.read('quarantine.json'));
  register.quarantines[0].expiresOn = inDays(2);
  project.write('quarantine.json', register);
  await editor.view.getByText('2 days left').waitFor();
  const renew = page.locator('.quick-input-widget .monaco-list-row', { hasText: 'Renew' });
  await editor.pressInRow('test_charge', 'Quarantine and Other Actions', renew);
  await renew.click();
  await eventually(() => assert.equal(JSON.parse(project.read('quarantine.json')).quarantines[0].expiresOn, inDays(14)));
});

test('a mistake in the register gets one mark as it is typed, and the fields are described', async () => {
  await editor.pressInRow('test_charge', 'Go to the Entry', page.locator('.tab.active', { hasText: 'quarantine.json' }));
  await editor.hover('expiresOn', 'The last day on which the entry holds');
  await page.keyboard.press('Escape');
  await editor.command('View: Focus Problems');
  const problems = page.locator('.markers-panel .marker-message-details-container');
  for (const [line, message] of [
    ['"expiresOn": "12/01/2027",', /12\/01\/2027/],
    [`"expiresOn": "${inDays(14)}"`, /Expected comma/],
    [`"expiresOn": "${inDays(14)}", "ownr": "x",`, /ownr/],
  ]) {
    await page.mouse.click(...await editor.middleOf('expiresOn'));
    for (const key of ['End', 'Shift+Home']) await page.keyboard.press(key);
    await page.keyboard.insertText(line);
    await eventually(async () => {
      const shown = await problems.allInnerTexts();
      assert.deepEqual(shown.filter((text) => !/Flaky|flaky/.test(text.replaceAll('flakesight', ''))).map((text) => message.test(text)), [true], shown.join());
    });
  }
  assert.doesNotMatch(project.read('quarantine.json'), /ownr/);
});
