import { mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { installCodex } from 'hcom-grok/testing';
import { describe, expect, test } from 'vitest';
import { hideHome, openShell, put, spoilShells, which } from '../../../test/support/machine.ts';
import { CLI } from '../../../test/support/rig.ts';
import { codexRig, MODES } from './codex-rig.ts';

const PIXEL = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);

describe.concurrent('Codex on a real machine', () => {
  test('it finds a profile and resumes behind a wrapper that chooses its home', async () => {
    const install = (lab) => installCodex(lab).then(() => hideHome(lab, 'codex', 'CODEX_HOME'));
    await using r = await codexRig({ install });
    put(join(r.lab.home, 'elsewhere/mine.config.toml'), 'developer_instructions = "FROM-PROFILE"');
    const { agent } = await r.open('headless', { args: ['--profile', 'mine'] });
    await r.step('echo before');
    await agent.stop();
    await r.reopen('headless');
    await r.step('echo after');
    expect(r.model.heard('cody')).toMatch(/FROM-PROFILE.*before.*after/s);
  });

  test.each(['bash', 'zsh', 'fish'].filter(which))(
    'it reaches its own bus whatever the start-up files of %s do',
    async (shell) => {
      await using r = await codexRig();
      spoilShells(r.lab);
      await r.open('headless', { env: { SHELL: which(shell) } });
      const cmd = 'hcom-grok send @lead -- pong';
      for (const input of [{ cmd }, { cmd, shell: which(shell) }])
        expect(await r.step({ tool: { name: 'exec_command', input } })).toContain('Sent message');
      expect(await r.bus.recent(9, { types: ['message'], members: ['cody'] })).toHaveLength(2);
    },
  );

  test('a symlink to a trusted folder is trusted', async () => {
    await using r = await codexRig();
    const link = join(r.lab.home, 'link');
    symlinkSync(r.lab.cwd, link);
    const { agent } = await r.open('terminal', { cwd: link, terminal: 'hidden' });
    expect(await agent.info()).toMatchObject({ status: 'idle', cwd: r.lab.cwd });
  });

  test('a profile that is not UTF-8 is refused', async () => {
    await using r = await codexRig();
    put(
      join(r.lab.env.CODEX_HOME, 'old.config.toml'),
      Buffer.from('developer_instructions = "café"', 'latin1'),
    );
    await expect(r.open('headless', { args: ['-p', 'old'] })).rejects.toThrow(
      /old.config.toml is not in UTF-8/,
    );
  });

  test.for(MODES)('%s, --image takes several files', async (mode, { expect }) => {
    await using r = await codexRig();
    for (const name of ['a.png', 'b.png']) put(join(r.lab.cwd, name), PIXEL);
    await r.open(mode, { args: ['--image', 'a.png', 'b.png', '--', 'compare them'] });
    await r.model.received('compare them');
    const sessions = join(r.lab.env.CODEX_HOME, 'sessions');
    const rollout = join(
      sessions,
      readdirSync(sessions, { recursive: true }).find((name) => name.endsWith('.jsonl')),
    );
    await expect.poll(() => readFileSync(rollout, 'utf8').match(/"input_image"/g)).toHaveLength(2);
  });

  test('it resumes and forks in the folder that it is given', async () => {
    await using r = await codexRig();
    const [before, after, third] = ['before', 'after', 'third'].map((name) => join(r.lab.cwd, name));
    for (const folder of [before, third]) mkdirSync(folder);
    const { agent } = await r.open('headless', { cwd: before });
    await r.step('pwd');
    await agent.stop();
    renameSync(before, after);
    await r.reopen('headless', { cwd: after });
    expect(await r.step('pwd')).toContain(after);
    await r.bus.fork('cody', { name: 'nova', headless: true, cwd: third });
    expect(await r.step('pwd', 'nova')).toContain(third);
  });

  test('Ctrl+Z gives the shell back, and fg returns to Codex', async ({ expect }) => {
    await using r = await codexRig();
    await using shell = openShell(r.lab);
    await shell.run(`node ${CLI} codex --name cody`);
    await expect.poll(r.member).toMatchObject({ status: 'idle' });
    await shell.terminal.type('a draft');
    shell.terminal.press('\x1a');
    await shell.run('fg');
    expect(await r.step('echo back again')).toContain('back again');
    await shell.terminal.type(' goes on');
    await shell.terminal.shows('a draft goes on');
  });
});
