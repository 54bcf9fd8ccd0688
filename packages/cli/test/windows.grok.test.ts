import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { eventually, installGrok, processesOf } from 'hcom-grok/testing';
import { describe, expect, test } from 'vitest';
import { CLI, rig } from '../../../test/support/rig.ts';

function tmuxIn({ lab }) {
  const socket = join(lab.home, 'tmux');
  const run = (...args) =>
    spawnSync('tmux', ['-S', socket, ...args], { cwd: lab.cwd, env: lab.env, encoding: 'utf8' }).stdout;
  run('new-session', '-d', '-x', '200', '-y', '60', 'sh');
  return { socket, run, [Symbol.dispose]: () => run('kill-server') };
}

describe.skipIf(spawnSync('tmux', ['-V']).error).concurrent('from a real terminal', () => {
  test('several agents open in tmux panes, which close when they end', async () => {
    await using r = await rig({ install: installGrok });
    using tmux = tmuxIn(r);
    const panes = () => tmux.run('list-panes').trim().split('\n').length;
    tmux.run(
      'send-keys',
      `'${process.execPath}' '${CLI}' 2 grok --name w --tag team; echo "exit $?"`,
      'Enter',
    );
    await eventually('the launch returns', () =>
      tmux.run('capture-pane', '-p', '-t', '%0').includes('exit 0'),
    );
    await (await r.lead.send('team', 'hello panes')).delivered();
    expect([panes(), r.model.copies('w-1', 'hello panes'), r.model.copies('w-2', 'hello panes')]).toEqual([
      3, 1, 1,
    ]);
    await r.bus.kill('team');
    await eventually('the panes close', () => panes() === 1);
  });

  test('an agent opens beside its caller while another window is in front', async () => {
    await using r = await rig({ install: installGrok });
    using tmux = tmuxIn(r);
    tmux.run('new-window', 'sh', ';', 'split-window', '-h', '-l', '20', 'sh');
    const front = () => tmux.run('display-message', '-p', '#{window_id} #{window_layout}');
    const before = front();
    tmux.run(
      'send-keys',
      '-t',
      '%0',
      `'${process.execPath}' '${CLI}' grok --terminal tmux; echo "exit $?"`,
      'Enter',
    );
    await eventually('the launch returns', () =>
      tmux.run('capture-pane', '-p', '-t', '%0').includes('exit 0'),
    );
    expect([tmux.run('list-panes', '-t', '%0').trim().split('\n').length, front()]).toEqual([2, before]);
  });

  test('the configured command opens a window, and closing it ends the agent', async () => {
    await using r = await rig({ install: installGrok });
    using tmux = tmuxIn(r);
    const { stdout } = await r.cli(['grok', '--name', 'luna'], {
      env: { HCOM_GROK_TERMINAL: `tmux -S ${tmux.socket} new-window --` },
    });
    expect(stdout).toBe('luna\n');
    await (await r.lead.send('luna', 'hello window')).delivered();
    await eventually('the window shows it', () => tmux.run('capture-pane', '-p').includes('hello window'));
    tmux.run('kill-server');
    await eventually('its processes are gone', () => processesOf(r.lab).length === 0);
    await eventually('it lists as stopped', async () => (await r.bus.member('luna')).status === 'stopped');
  });

  test('a headless launch completes its handshake', async () => {
    await using r = await rig({ install: installGrok });
    using tmux = tmuxIn(r);
    tmux.run(
      'send-keys',
      `stty tostop; '${process.execPath}' '${CLI}' grok --headless --name luna; echo "exit $?"`,
      'Enter',
    );
    await eventually('the launch returns', () => tmux.run('capture-pane', '-p').includes('exit 0'));
    expect((await r.lead.ask('luna', 'there?')).text).toBe('Done.');
  });
});
