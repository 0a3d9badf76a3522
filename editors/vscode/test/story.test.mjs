// From a project with no reports to a verified fix, by clicks alone, with the real runners.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { eventually } from './support/browser.mjs';
import { Editor, packaged } from './support/editor.mjs';
import { BINARY, Project, REPOSITORY } from './support/project.mjs';

const vsix = packaged('--server', BINARY);

// A shell, or VS Code itself, would make something else of this name.
const ODD = 'total $(touch ran) `touch ran`; ${env:HOME} *';
const STORIES = {
  pytest: {
    files: {
      'pytest.ini': '[pytest]\n',
      'shop.py': "LOCALE = 'en'\n",
      'test_cart.py': "import shop\n\n\ndef test_total():\n    assert shop.LOCALE == 'en'\n",
      'test_locale.py': "import shop\n\n\ndef test_sets_locale():\n    shop.LOCALE = 'de'\n",
    },
    install: (root) => execFileSync('python', ['-m', 'venv', '--system-site-packages', '--without-pip', join(root, '.venv')]),
    command: '.venv/bin/python -m pytest',
    file: 'test_cart.py', victim: 'test_total', word: 'test_total', culprit: 'test_sets_locale', culpritFile: 'test_locale.py',
    fix: (text) => `${text}    shop.LOCALE = 'en'\n`,
  },
  Vitest: {
    files: {
      'package.json': { type: 'module', devDependencies: { vitest: '*' } },
      'cart.test.js': `import { expect, test } from 'vitest';\n\nlet language = 'en';\n\ntest('${ODD}', () => {\n  expect(language).toBe('en');\n});\n\n`
        + "test('switches', () => {\n  language = 'de';\n});\n",
    },
    install: (root) => symlinkSync(join(REPOSITORY, 'tests/runners/node_modules'), join(root, 'node_modules')),
    command: 'npx vitest',
    file: 'cart.test.js', victim: ODD, word: 'total', culprit: 'switches', culpritFile: 'cart.test.js',
    fix: (text) => text.replace("= 'de';", "= 'de';\n  language = 'en';"),
  },
};

for (const [runner, { files, install, command, file, victim, word, culprit, culpritFile, fix }] of Object.entries(STORIES)) {
  test(`with ${runner}, a flaky test is found, explained and proved fixed`, async (context) => {
    const project = new Project();
    for (const [path, content] of Object.entries(files)) project.write(path, content);
    install(project.root);
    const editor = await Editor.open({ vsix, project, file });
    context.after(() => editor.close());
    const { page } = editor;
    const rowsOf = () => JSON.parse(project.run('tests', '--format', 'json')).tests;

    await editor.command('Focus on Flaky Tests View');
    await editor.finishTask(() => editor.view.locator('.welcome-view').getByText('Run the Tests 5 Times').click());
    await editor.view.getByText('Some tests fail only after another one').waitFor();
    // One time in a thousand, no order has the culprit first.
    while (!rowsOf().some(({ verdict }) => verdict === 'flaky')) {
      await editor.finishTask(() => editor.view.getByText('Run Them in Random Orders').click());
    }
    await editor.expectWarningOn(word);

    assert.match(await editor.finishTask(() => editor.lens('Run 20 times').click()), /20 runs/);
    const link = async () => (await editor.hover(word, 'Find the cause')).locator('a', { hasText: 'Find the cause' }).click();
    await editor.finishTask(link);
    assert.ok(project.run('show', victim).includes(command));
    await eventually(async () => assert.deepEqual((await editor.rows()).map((row) => row.split(' · ')[0]), [`${culprit} pollutes 1 test`, `${victim} Polluted`]));
    const hover = await editor.hover(word, `fails after ${culprit}`);
    await hover.locator('.markdown-hover a', { hasText: culprit }).click();
    await page.locator('.tab.active', { hasText: culpritFile }).waitFor();
    await editor.lens('Pollutes 1 test').waitFor();
    await editor.hover(culprit, 'passes alone and fails after this test');
    await page.keyboard.press('Escape');
    assert.equal(await editor.lens('Verify the fix').count(), 0);

    project.write(culpritFile, fix(project.read(culpritFile)));
    await editor.finishTask(() => editor.lens('Verify the fix').last().click());
    await editor.view.getByText('No test is flaky').waitFor();
    await eventually(async () => assert.equal(await page.locator('.monaco-editor .squiggly-warning').count(), 0));
    assert.ok(!existsSync(join(project.root, 'ran')));
  });
}
