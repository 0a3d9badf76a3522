// Real VS Code, as code-server, with the packaged extension installed.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { DEADLINE, eventually, launch, onPath } from './browser.mjs';
import { scratchFolder } from './project.mjs';

const QUIET = {
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.reduceMotion': 'on',
  'chat.disableAIFeatures': true,
  'editor.autoClosingQuotes': 'never',
  'editor.autoSurround': 'never',
  'editor.minimap.enabled': false,
  'files.autoSave': 'off',
  'git.enabled': false,
  'security.workspace.trust.startupPrompt': 'never',
  'telemetry.telemetryLevel': 'off',
  'terminal.integrated.gpuAcceleration': 'off',
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
};

/** Packages the extension as a user would, and gives the file. */
export function packaged(...flags) {
  const file = join(scratchFolder(), 'flakesight.vsix');
  execFileSync('npm', ['run', 'package', '--', '--out', file, ...flags], { cwd: join(import.meta.dirname, '../..') });
  return file;
}

export class Editor {
  static async open({ vsix, project, file, workspace, settings = {}, trusted = true, view = { viewport: { width: 1400, height: 900 } } }) {
    const editor = new Editor();
    editor.home = scratchFolder();
    editor.configure(settings);
    const program = onPath('code-server');
    // It takes any `node` on the PATH, and only its own starts extensions. Nothing of the developer's is found.
    const env = { HOME: editor.home, PATH: `${dirname(program)}:/usr/bin:/bin`, EXTENSIONS_GALLERY: '{}' };
    // VS Code takes its terminals' PATH from a login shell.
    writeFileSync(join(editor.home, '.profile'), `PATH='${env.PATH}'\n`);
    const folders = ['--user-data-dir', join(editor.home, 'data'), '--extensions-dir', join(editor.home, 'extensions')];
    execFileSync(program, [...folders, '--install-extension', vsix], { env });

    const flags = ['--bind-addr', '127.0.0.1:0', '--auth', 'none', '--disable-telemetry', '--disable-update-check', '--disable-proxy'];
    const server = spawn(program, [...folders, ...flags, ...(trusted ? ['--disable-workspace-trust'] : [])], { env, detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
    // The extension host and the language server outlive the browser.
    editor.kill = () => process.kill(-server.pid, 'SIGKILL');
    process.on('exit', editor.kill);
    let printed = '';
    server.stdout.on('data', (chunk) => { printed += chunk; });
    const host = await eventually(() => /listening on http:\/\/([\d.:]+)/.exec(printed)[1]);

    editor.browser = await launch();
    editor.page = await editor.browser.newPage(view);
    editor.page.setDefaultTimeout(DEADLINE);
    const payload = JSON.stringify([['openFile', `vscode-remote://${host}${encodeURI(join(project.root, file))}`]]);
    const opened = workspace ? `workspace=${encodeURIComponent(join(project.root, workspace))}` : `folder=${encodeURIComponent(project.root)}`;
    await editor.page.goto(`http://${host}/?${opened}&payload=${encodeURIComponent(payload)}`);
    await editor.page.locator('.monaco-editor .view-line').first().waitFor();
    return editor;
  }

  async close() {
    await this.browser.close();
    process.off('exit', this.kill);
    this.kill();
  }

  /** Writes the user's settings, or those of the machine that has the workspace. */
  configure(settings, whose = 'User') {
    mkdirSync(join(this.home, 'data', whose), { recursive: true });
    writeFileSync(join(this.home, 'data', whose, 'settings.json'), JSON.stringify({ ...QUIET, ...settings }));
  }

  /** Runs a command from the palette. */
  async command(title) {
    const box = this.page.locator('.quick-input-widget:visible');
    await eventually(async () => {
      if (!await box.isVisible()) await this.page.locator('.command-center-center').click({ timeout: 2000 });
      await box.locator('input').fill(`>${title}`, { timeout: 2000 });
      await box.locator('.monaco-list-row', { hasText: title }).first().click({ timeout: 2000 });
    });
  }

  /** Where `word` first is in the text of an editor. */
  async middleOf(word) {
    return eventually(async () => {
      const box = await this.page.locator('.monaco-editor .view-line span span', { hasText: word }).first().evaluate((span, word) => {
        const [range, start] = [document.createRange(), span.textContent.indexOf(word)];
        range.setStart(span.firstChild, start);
        range.setEnd(span.firstChild, start + word.length);
        return range.getBoundingClientRect().toJSON();
      }, word);
      assert.ok(box.width > 0);
      return [box.x + box.width / 2, box.y + box.height / 2];
    });
  }

  /** Waits until the only warning squiggle is on `word`. The lens comes after it, and moves the line. */
  async expectWarningOn(word) {
    await eventually(async () => {
      const box = await this.page.locator('.monaco-editor .squiggly-warning').boundingBox({ timeout: 2000 });
      const [x, y] = await this.middleOf(word);
      assert.ok(box.x < x && x < box.x + box.width && box.y < y && y < box.y + box.height);
    });
  }

  /** Points at `word` until its hover has `expected`, and gives the hover. */
  async hover(word, expected) {
    const hover = this.page.locator('.monaco-editor .monaco-hover:visible', { hasText: expected });
    await eventually(async () => {
      await this.page.mouse.move(0, 400);
      await this.page.keyboard.press('Escape');
      await this.page.mouse.move(...await this.middleOf(word), { steps: 5 });
      await hover.waitFor({ timeout: 3000 });
    });
    return hover;
  }

  /** Takes the code action that has `title` on `word`. */
  async act(word, title) {
    await eventually(async () => {
      await this.page.keyboard.press('Escape');
      await this.page.mouse.click(...await this.middleOf(word));
      await this.page.keyboard.press('Control+.');
      await this.page.locator('.action-widget .monaco-list-row', { hasText: title }).waitFor({ timeout: 3000 });
    });
    while (!(await this.page.locator('.action-widget .monaco-list-row.focused').innerText()).includes(title)) {
      await this.page.keyboard.press('ArrowDown');
    }
    await this.page.keyboard.press('Enter');
  }

  get status() {
    return this.page.locator('[id="flakesight.flakesight.flakesight.status"]');
  }

  get view() {
    return this.page.locator('.part.sidebar');
  }

  rows() {
    return this.view.locator('.monaco-list-row').evaluateAll((all) => all
      .sort((a, b) => a.dataset.index - b.dataset.index)
      .map((row) => [...row.querySelectorAll('.label-name, .label-description')].map((part) => part.textContent).join(' ')));
  }

  async expectRows(expected) {
    await eventually(async () => assert.deepEqual(await this.rows(), expected));
  }

  /** Presses a button of the last row that has `text`, until `result` shows. A click is lost while VS Code replaces the rows. */
  async pressInRow(text, button, result) {
    await eventually(async () => {
      const row = this.view.locator('.monaco-list-row', { hasText: text }).last();
      await row.hover({ timeout: 2000 });
      await row.getByRole('button', { name: button }).click({ timeout: 2000 });
      await result.waitFor({ timeout: 2000 });
    });
  }

  lens(title) {
    return this.page.locator('.codelens-decoration a', { hasText: title });
  }

  toast(words) {
    return this.page.locator('.notification-toast', { hasText: words });
  }

  /** Waits for the end of the task that `start` begins, closes its terminal, and gives the text that was in view. */
  async finishTask(start) {
    await start();
    const terminal = this.page.locator('.terminal-wrapper.active .xterm-rows', { hasText: /press.any.key/i });
    const text = (await terminal.innerText()).replaceAll('\u00a0', ' ');
    await this.command('Terminal: Kill All Terminals');
    await terminal.waitFor({ state: 'detached' });
    return text;
  }

  /** The webview that has `text`. */
  webview(text) {
    return eventually(async () => {
      for (const frame of this.page.frames().filter((one) => one.parentFrame()?.parentFrame())) {
        if (await frame.locator('body', { hasText: text }).count() > 0) return frame;
      }
      throw new Error(`no webview has "${text}"`);
    });
  }
}
