import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { loadPty } from '@hcom-grok/core';
import { GROK_VERSIONS, installGrok, TestTerminal } from 'hcom-grok/testing';
import { describe, expect, test, vi } from 'vitest';
import { hideHome, imitateMacOs, put, spoilShells, which, wrap } from '../../../test/support/machine.ts';
import { grokRig } from './grok-rig.ts';

const PONG = { ping: { run: 'hcom-grok send @lead -- pong' } };
const PLACES = {
  attached: () => ({ terminal: new TestTerminal() }),
  'by the sentinel': () => ({ terminal: new TestTerminal(), strategy: 'sentinel' }),
  headless: () => ({ headless: true }),
};
const EACH_PLACE = Object.keys(PLACES);
const open = (r, place, options) => r.headless({ headless: false, ...PLACES[place](), ...options });

async function expectPong(r, name = 'luna') {
  const answer = await r.lead.ask(name, 'ping', { signal: AbortSignal.timeout(40_000) });
  expect(answer).toMatchObject({ from: name, text: 'pong', automatic: false });
  await (await r.bus.agent(name)).idle();
}

describe.concurrent('on a real machine', () => {
  test.each([
    ['1.0.41', 'attached'],
    ['1.0.5', 'by the sentinel'],
  ])('a wrapper chooses the home of Grok %s, %s, and it resumes', async (version, place) => {
    const install = async (lab) => {
      await installGrok(lab, version);
      rmSync(join(lab.env.GROK_HOME, 'config.toml'));
      hideHome(lab, 'grok', 'GROK_HOME');
    };
    await using r = await grokRig({ install, replies: PONG });
    const agent = await open(r, place);
    await expectPong(r);
    await agent.stop();
    expect(r.processes(/./)).toEqual([]);
    await r.bus.resume('luna', { headless: true });
    await r.deliver('again');
    expect(r.bodies()).toEqual(['ping', 'again']);
    expect((await r.cli(['hooks'])).stdout).toMatch(/are installed: .*elsewhere/);
  });

  test.each(['bash', 'zsh', 'fish'].filter(which))(
    'it reaches its own bus whatever the start-up files of %s do',
    async (shell) => {
      await using r = await grokRig({ replies: PONG, env: { SHELL: which(shell) } });
      spoilShells(r.lab);
      await open(r, 'headless');
      await expectPong(r);
    },
  );

  test.each(EACH_PLACE)('%s, mail flows after the temp folder is cleaned', async (place) => {
    await using r = await grokRig({ replies: PONG });
    await open(r, place);
    const { TMPDIR } = r.lab.env;
    for (const name of readdirSync(TMPDIR)) rmSync(join(TMPDIR, name), { recursive: true });
    await expectPong(r);
    // Only a hook reports a tool call.
    expect(await r.bus.recent(1, { types: ['tool'] })).toHaveLength(1);
  });

  test('an empty TMPDIR is the same as none', async () => {
    await using r = await grokRig({ replies: PONG, env: { TMPDIR: '' } });
    await open(r, 'attached');
    await expectPong(r);
  });

  const MODES = {
    dontAsk: ['.claude/settings.json', '{"permissions":{"defaultMode":"dontAsk"}}'],
    auto: ['.grok/config.toml', '[ui]\npermission_mode = "auto"\n'],
  };
  test.each(Object.keys(MODES).flatMap((mode) => ['attached', 'headless'].map((place) => [mode, place])))(
    'in the default mode %s, send is pre-approved where it would be %s',
    async (mode, place) => {
      await using r = await grokRig({ replies: PONG });
      put(join(r.lab.home, MODES[mode][0]), MODES[mode][1]);
      const agent = await open(r, place);
      await expectPong(r);
      expect((await agent.info()).routeReason).toContain(mode);
    },
  );

  test("in the mode dontAsk it attaches, and can send, once the user's own rule allows that", async () => {
    await using r = await grokRig({ replies: PONG });
    put(join(r.lab.home, MODES.dontAsk[0]), MODES.dontAsk[1]);
    const mute = await open(r, 'headless', { name: 'mute', strategy: 'attach' });
    expect((await mute.info()).routeReason).toMatch(/^it cannot send mail.*allow Bash\(hcom-grok send \*\)/);
    put(join(r.lab.env.GROK_HOME, 'config.toml'), '[permission]\nallow = ["Bash(hcom-grok send *)"]\n');
    expect(await (await open(r, 'attached')).info()).toMatchObject({ route: 'attach' });
    await expectPong(r);
  });

  test.skipIf(!which('bwrap')).each(['attached', 'headless'])(
    'a sandbox that no file names gets a route that works, where it would be %s',
    async (place) => {
      await using r = await grokRig({ replies: PONG });
      wrap(r.lab, 'grok', { GROK_SANDBOX: 'workspace' });
      const agent = await open(r, place, { args: ['first prompt'] });
      await r.model.received('first prompt');
      await expectPong(r);
      expect(await agent.info()).toMatchObject({
        route: 'sentinel',
        routeReason: expect.stringContaining('"workspace"'),
      });
      expect(r.model.requests.filter(({ fresh }) => fresh.includes('first prompt'))).toHaveLength(1);
    },
  );

  test("a config.toml of Grok's that is not UTF-8 is refused", async () => {
    await using r = await grokRig();
    put(
      join(r.lab.env.GROK_HOME, 'config.toml'),
      Buffer.from('[permission]\ndeny = ["Read(café)"]', 'latin1'),
    );
    await expect(open(r, 'headless')).rejects.toThrow(/config.toml is not in UTF-8/);
  });

  test.each([
    ['1.0.41', 'attached'],
    ['1.0.5', 'headless'],
  ])('Grok %s, %s, resumes and forks in the folder that it is given', async (version, place) => {
    await using r = await grokRig({ version, replies: { where: { run: 'pwd' } } });
    const [before, after, third] = ['before', 'after', 'third'].map((name) => join(r.lab.cwd, name));
    for (const folder of [before, third]) mkdirSync(folder);
    const agent = await open(r, place, { cwd: before });
    await r.deliver('hello');
    await agent.idle();
    await agent.stop();
    renameSync(before, after);
    await expect(r.bus.resume('luna', PLACES[place]())).rejects.toThrow(/before does not exist.*--dir/);

    const resumed = await r.bus.resume('luna', { ...PLACES[place](), cwd: after });
    await r.deliver('where');
    await r.model.received(`${after}\n`);
    await resumed.idle();
    const fork = await r.cli(['fork', 'luna', '--name', 'nova', '--dir', third, '--headless']);
    expect(fork).toMatchObject({ code: 0 });
    await r.deliver('where again', 'nova');
    await r.model.received(`${third}\n`);
    expect(r.bodies('nova')).toEqual(['hello', 'where', 'where again']);
    expect(await r.bus.members()).toMatchObject([{}, { cwd: after }, { cwd: third, parent: 'luna' }]);
    expect(existsSync(before)).toBe(false);
  });

  test.for(GROK_VERSIONS)(
    "a Grok %s that the user's own hook runs is not taken for the agent",
    async (version, { expect }) => {
      await using r = await grokRig({ version });
      const command =
        'mkdir "$HOME/once" 2>/dev/null || exit 0; grok -p inner-prompt >/dev/null 2>&1 </dev/null; touch "$HOME/done"';
      const hooks = [
        {
          type: 'command',
          command: put(join(r.lab.home, 'hook'), `#!/bin/sh\n${command}`, 0o755),
          timeout: 60,
        },
      ];
      put(join(r.lab.env.GROK_HOME, 'hooks/mine.json'), JSON.stringify({ hooks: { Stop: [{ hooks }] } }));
      const agent = await open(r, 'attached');
      const { sessionId } = await agent.info();
      await r.deliver('first');
      await expect.poll(() => existsSync(join(r.lab.home, 'done'))).toBe(true);
      await r.model.received('inner-prompt');
      await r.deliver('second');
      expect([(await agent.info()).sessionId, r.bodies()]).toEqual([sessionId, ['first', 'second']]);
    },
  );
});

test('on macOS nothing is pasted, so Grok reads no clipboard', async () => {
  await using r = await grokRig({ replies: PONG });
  const pty = loadPty();
  const { spawn } = pty;
  const typed = [];
  using _spy = vi.spyOn(pty, 'spawn').mockImplementation((...args) => {
    const terminal = spawn(...args);
    const write = terminal.write.bind(terminal);
    return Object.assign(terminal, { write: (keys) => typed.push(String(keys)) && write(keys) });
  });
  using _macOs = imitateMacOs();
  const { agent } = await r.tui({ strategy: 'full-text' });
  expect(await r.deliver('short and plain')).toMatchObject({ route: 'sentinel' });
  await agent.stop();
  expect(typed).toContain('hcom: wake');
  expect(typed.join('')).not.toContain('\x1b[200~');
});
