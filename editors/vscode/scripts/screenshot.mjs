// Takes the README's picture in real VS Code, after real runs of pytest: npm run screenshot [-- FOLDER]
// With a folder, that also gets the other screens in a light and a dark theme, to look at after a change.
import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';

import { Editor, packaged } from '../test/support/editor.mjs';
import { BINARY, Project, REPOSITORY } from '../test/support/project.mjs';

const project = new Project();
project.write('pytest.ini', '[pytest]\n');
project.write('shop.py', `import random

CURRENCY = "USD"


def price(cents):
    return f"{cents / 100:.2f} {CURRENCY}"


def charge(cents):
    if random.random() < 0.2:
        raise TimeoutError("no reply from the gateway")
    return "paid"
`);
project.write('test_checkout.py', `import shop


def test_shows_the_total():
    assert shop.price(1250) == "12.50 USD"


def test_prints_the_receipt():
    assert shop.price(300).endswith("USD")


def test_charges_the_card():
    assert shop.charge(1250) == "paid"
`);
project.write('test_regions.py', `import shop


def test_sells_in_euros():
    shop.CURRENCY = "EUR"
    assert shop.price(100) == "1.00 EUR"
`);
const folder = process.argv[2] && resolve(process.env.INIT_CWD ?? '', process.argv[2]);
if (folder) mkdirSync(folder, { recursive: true });

const settings = { 'workbench.colorTheme': 'Default Dark Modern', 'breadcrumbs.enabled': false, 'window.title': '${rootName}', 'editor.hover.above': false };
const editor = await Editor.open({
  vsix: packaged('--server', BINARY),
  project,
  file: 'test_checkout.py',
  settings,
  view: { viewport: { width: 1200, height: 560 }, deviceScaleFactor: 1.5 },
});
const { page } = editor;

/** @param {string} name @param {() => Promise<unknown>} prepare @returns {Promise<void>} */
async function inBothThemes(name, prepare = async () => undefined) {
  for (const [theme, mark] of [['Light', 'vs'], ['Dark', 'vs-dark']]) {
    await editor.command('Toggle between Light/Dark Themes');
    await page.locator(`.monaco-workbench.${mark}`).waitFor();
    await prepare();
    if (folder) await page.screenshot({ path: join(folder, `${name}-${theme}.png`), scale: 'css' });
  }
}

await editor.command('Focus on Flaky Tests View');
await editor.view.getByText('No test runs yet').waitFor();
const sash = await editor.view.boundingBox();
await page.mouse.move(sash.x + sash.width, 300);
await page.mouse.down();
await page.mouse.move(430, 300);
await page.mouse.up();
await inBothThemes('welcome');

assert.throws(() => project.run('run', '--repeat', '20', '--shuffle', '--', 'pytest'), { status: 1 });
project.run('investigate', 'test_shows_the_total');
await editor.view.getByText('pollutes 2 tests').waitFor();
await inBothThemes('hover', () => editor.hover('test_shows_the_total', 'fails after test_sells_in_euros'));
await page.screenshot({ path: join(REPOSITORY, 'docs/images/vscode.png') });

if (folder) {
  await page.locator('.monaco-hover:visible').getByText('Open the full evidence').click();
  await page.setViewportSize({ width: 1400, height: 800 });
  await inBothThemes('evidence', () => editor.webview('Runs, newest first'));
  await editor.command('flakesight: Open Triage Page');
  await inBothThemes('triage', () => editor.webview('Test triage'));
  await editor.command('View: Close All Editors');
  await editor.command('Welcome: Open Walkthrough');
  await page.locator('.quick-input-widget .monaco-list-row', { hasText: 'Fix Your First Flaky Test' }).click();
  await inBothThemes('walkthrough', () => editor.webview('A flaky test passes and fails'));
}
await editor.close();
