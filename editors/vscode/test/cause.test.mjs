// A cause that `investigate` finds with real pytest, while the editor is open.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { eventually } from './support/browser.mjs';
import { Editor, packaged } from './support/editor.mjs';
import { BINARY, Project } from './support/project.mjs';

test('the hover of a polluted test names its culprit, and a click leads there', async (context) => {
  const project = new Project();
  project.write('shop.py', "LOCALE = 'en'\n");
  project.write('test_cart.py', "import shop\n\n\ndef test_total():\n    assert shop.LOCALE == 'en'\n");
  project.write('test_locale.py', "import shop\n\n\ndef test_sets_locale():\n    shop.LOCALE = 'de'\n");
  const editor = await Editor.open({ vsix: packaged('--server', BINARY), project, file: 'test_cart.py' });
  context.after(() => editor.close());

  project.run('investigate', 'test_total', '--', 'pytest');
  const hover = await editor.hover('test_total', 'fails after test_sets_locale');
  await hover.locator('.markdown-hover a', { hasText: 'test_sets_locale' }).click();

  await eventually(async () => assert.equal(await editor.page.locator('.tab.active .label-name').innerText(), 'test_locale.py'));
  await editor.expectWarningOn('test_sets_locale');
  await editor.hover('test_sets_locale', 'test_total passes alone and fails after this test');
});
