// Real Helix in a terminal, with the settings that the manual gives.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';

import { eventually, onPath } from './support/browser.mjs';
import { BINARY, Project, report, REPOSITORY, retry } from './support/project.mjs';

test('Helix shows the diagnostic and the hover, gives a command to copy, opens the evidence and quarantines', async (context) => {
  const project = new Project();
  project.write('../home/helix/languages.toml', /```toml\n(.*?)```/s.exec(readFileSync(join(REPOSITORY, 'docs/guides/editors.md'), 'utf8'))[1]);
  project.write('.git/config', '[user]\nname = dev\n');
  project.write('test_pay.py', 'def test_charge():\n    """Pays."""\n');
  project.write('junit.xml', report(0, [['test_pay', 'test_charge', retry('no reply from localhost:40123')]]));

  const home = join(project.root, '../home');
  const env = { HOME: home, TMPDIR: home, XDG_CONFIG_HOME: home, LANG: 'C.UTF-8', PATH: dirname(BINARY) + delimiter + process.env.PATH };
  const tmux = (...words) => execFileSync(onPath('tmux'), ['-S', join(home, 'socket'), ...words], { env, cwd: project.root, encoding: 'utf8' });
  tmux('new-session', '-d', '-x', '160', '-y', '40', onPath('hx'), 'test_pay.py:1:7');
  context.after(() => tmux('kill-server'));
  const shows = (words) => eventually(() => {
    const screen = tmux('capture-pane', '-p');
    assert.match(screen, words);
    return screen;
  });
  const act = async (title) => {
    tmux('send-keys', 'Space', 'a');
    const rows = (await shows(/Forget the evidence/)).split('\n').filter((row) => /Run 20 times|Find the cause(?! with)|Verify the fix|Quarantine "|Open the full|Forget the/.test(row));
    tmux('send-keys', ...Array(rows.findIndex((row) => row.includes(title))).fill('Down'), 'Enter');
  };

  await shows(/Flaky: test_charge failed 1 of 1 run/);
  // The other server takes longer to start, and until then there is one hover.
  const first = await eventually(async () => {
    tmux('send-keys', 'Space', 'k');
    const [, server] = /\[1\/2\] (\w+)/.exec(await shows(/\[1\/2\]|newest last/)) ?? [];
    if (server) return server;
    tmux('send-keys', 'C-c');
    await eventually(() => assert.doesNotMatch(tmux('capture-pane', '-p'), /newest last/));
    throw new Error('only one server gives a hover');
  });
  tmux('send-keys', 'M-n');
  await shows(first === 'pylsp' ? /newest last/ : /\[2\/2\] pylsp/);
  tmux('send-keys', 'C-c');

  // When the other server reports progress, Helix clears the line that has our messages.
  await eventually(() => assert.doesNotMatch(tmux('capture-pane', '-p'), /\[[12]\/2\]/));
  tmux('send-keys', ':lsp-stop pylsp', 'Enter');
  await act('Find the cause');
  await shows(/run this in a terminal: flakesight investigate test_pay::test_charge/);
  await act('Open the full evidence');
  tmux('send-keys', `:open ${/evidence is in (\S+)/.exec(await shows(/evidence is in/))[1]}`, 'Enter');
  await shows(/no reply from localhost:40123[^]*Runs, newest first/);
  tmux('send-keys', ':open test_pay.py', 'Enter');
  await shows(/def test_charge/);
  await act('Quarantine');
  await shows(/quarantine.json has changed. Save it/);
  tmux('send-keys', ':write-all', 'Enter');
  await eventually(() => assert.equal(JSON.parse(project.read('quarantine.json')).quarantines[0].owner, 'dev'));
});
