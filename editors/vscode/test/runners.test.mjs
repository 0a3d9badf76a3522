// Projects whose reports the real runners wrote. Each has one broken test in the file that is opened.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { Editor, packaged } from './support/editor.mjs';
import { BINARY, Project, REPOSITORY } from './support/project.mjs';

const SAMPLES = [
  { runner: 'jest', file: 'src/__tests__/cart.test.js', word: 'cents', failure: 'Expected: 0.3' },
  { runner: 'vitest', file: 'src/slug.test.ts', word: 'collapses', failure: 'a--b' },
];
const vsix = packaged('--server', BINARY);

for (const { runner, file, word, failure } of SAMPLES) {
  test(`a report of ${runner} gives the squiggle and the hover`, async (context) => {
    const project = new Project();
    cpSync(join(REPOSITORY, 'fixtures/workspaces', runner), project.root, { recursive: true });
    const editor = await Editor.open({ vsix, project, file });
    context.after(() => editor.close());

    await editor.expectWarningOn(word);
    assert.match(await (await editor.hover(word, failure)).innerText(), /Broken/);
  });
}
