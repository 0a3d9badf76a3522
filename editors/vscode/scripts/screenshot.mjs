// Takes the README's picture in real VS Code: npm run screenshot [-- FOLDER]
// With a folder, that also gets the other things that users see, to look at after a change.
import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';

import { Editor, packaged } from '../test/support/editor.mjs';
import { BINARY, REPOSITORY } from '../test/support/project.mjs';
import { shop } from '../test/support/shop.mjs';

const project = shop();
const editor = await Editor.open({
  vsix: packaged('--server', BINARY),
  project,
  file: 'tests/test_checkout.py',
  settings: { 'workbench.colorTheme': 'Default Dark Modern', 'breadcrumbs.enabled': false, 'window.title': '${rootName}', 'editor.hover.above': false },
  view: { viewport: { width: 1200, height: 640 }, deviceScaleFactor: 1.5 },
});
const { page } = editor;
await page.locator('.codelens-decoration', { hasText: 'Flaky' }).first().waitFor();
await editor.status.click();
await editor.view.getByText('Quarantined').waitFor();
const sash = await editor.view.boundingBox();
await page.mouse.move(sash.x + sash.width, 300);
await page.mouse.down();
await page.mouse.move(400, 300);
await page.mouse.up();
const hover = await editor.hover('test_charges_the_card', 'Open the full evidence');
await page.screenshot({ path: join(REPOSITORY, 'docs/images/vscode.png') });

if (process.argv[2]) {
  const folder = resolve(process.env.INIT_CWD ?? '', process.argv[2]);
  mkdirSync(folder, { recursive: true });
  await hover.getByText('Open the full evidence').click();
  await page.setViewportSize({ width: 1600, height: 900 });
  await editor.webview('Runs, newest first');
  await page.screenshot({ path: join(folder, 'evidence.png'), scale: 'css' });

  const html = project.run('tests', '--format', 'html');
  for (const [name, colorScheme, width] of [['light', 'light', 1400], ['dark', 'dark', 1100], ['grey', 'light', 600]]) {
    const triage = await editor.browser.newPage({ colorScheme, viewport: { width, height: 850 } });
    await triage.setContent(html);
    await triage.locator('details.test > summary').nth(1).click();
    if (name === 'grey') await triage.addStyleTag({ content: 'html { filter: grayscale(1); }' });
    await triage.screenshot({ path: join(folder, `triage-${name}.png`), fullPage: true });
  }
}
await editor.close();
