import { execFile, spawnSync } from 'node:child_process';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { addHooks, grok } from 'hcom-grok/grok';
import { eventually, GROK_VERSIONS, ScriptedModel, TestTerminal } from 'hcom-grok/testing';
import { describe, expect, test } from 'vitest';
import { HOLD_IN_LEADER, HOLD_IN_SHARED } from '../src/launch/plan.ts';
import { grokRig } from './grok-rig.ts';

const SESSION = '0b9f6f0e-5f7c-4a53-9d41-7c1f0e2a6b11';
const touch = (r, name) => {
  writeFileSync(join(r.lab.cwd, name), 'the-secret-content');
  return join(r.lab.cwd, name);
};
const plainGrok = (r, args) =>
  promisify(execFile)(join(r.lab.bin, 'grok'), args, { cwd: r.lab.cwd, env: r.lab.env });

describe.concurrent.each(GROK_VERSIONS)('the flags that we trust on Grok %s', (version) => {
  const flags = [
    '--rules',
    'USER-RULE',
    '--always-approve',
    '--model',
    'other',
    '--session-id',
    SESSION,
    '--cwd',
    'sub',
  ];
  const screens = ['--minimal', '--fullscreen', '--no-alt-screen'];

  test('every one on a list is tested here', () => {
    expect([...flags, ...screens, '--system-prompt-override']).toEqual(
      expect.arrayContaining([...HOLD_IN_LEADER, ...HOLD_IN_SHARED]),
    );
  });

  test.each([['leader'], ['shared process']])('hold in a %s', async (mode) => {
    await using r = await grokRig({ version, replies: { 'first prompt': { run: 'rm doomed' } } });
    mkdirSync(join(r.lab.cwd, 'sub'));
    const doomed = touch(r, 'sub/doomed');
    await using other = await ScriptedModel.start(r.model.script);
    appendFileSync(
      join(r.lab.env.GROK_HOME, 'config.toml'),
      `\n[model.other]\nmodel = "other"\nbase_url = "${other.url}/v1"\napi_key = "made-up"\n`,
    );
    const place = mode === 'leader' ? { terminal: 'hidden' } : { headless: true };
    const agent = await r.launch(grok(), { name: 'luna', args: [...flags, 'first prompt'], ...place });
    await other.received('first prompt');
    await eventually('the command ran unasked', () => !existsSync(doomed));
    expect(await agent.info()).toMatchObject({ route: 'attach', sessionId: SESSION });
    expect(other.heard('luna')).toMatch(/USER-RULE\s+Your name on the hcom-grok bus is luna/);

    await r.launch(grok(), { name: 'nova', args: ['--system-prompt-override', 'OWN-PROMPT'], ...place });
    await r.deliver('hello', 'nova');
    expect(r.model.requests.findLast(({ agent }) => agent === 'nova').messages[0].text).toMatch(
      /^OWN-PROMPT\s+Your name on the hcom-grok bus is nova/,
    );
  });

  test.each(screens)('%s holds in a leader', async (flag) => {
    await using r = await grokRig({ version });
    const { terminal } = await r.tui({ args: [flag] });
    expect(await r.deliver('hello')).toMatchObject({ route: 'attach' });
    expect(terminal.emulator.xterm.buffer.active.type).toBe(flag === '--fullscreen' ? 'alternate' : 'normal');
  });
});

describe.concurrent('a launch never widens permissions', () => {
  test('--deny takes the sentinel, holds, and still gets mail between tool calls', async () => {
    let working = true;
    await using r = await grokRig({
      replies: {
        tidy: { run: 'rm kept' },
        enough: () => {
          working = false;
        },
        '': () => (working ? { run: 'hcom-grok list' } : undefined),
      },
    });
    const kept = touch(r, 'kept');
    const args = ['--always-approve', '--deny', 'Bash(rm *)'];
    await expect(r.tui({ args, strategy: 'attach' })).rejects.toThrow(/needs to attach, but --deny/);
    const { agent } = await r.tui({ args });
    expect(await agent.info()).toMatchObject({
      route: 'sentinel',
      routeReason: expect.stringContaining('--deny'),
    });
    expect(await r.deliver('tidy')).toMatchObject({ route: 'sentinel' });
    expect(await r.deliver('enough')).toMatchObject({ route: 'tool-hook' });
    expect(existsSync(kept)).toBe(true);
  });

  test('headless with --deny gets a hidden terminal, where approval is for once', async () => {
    await using r = await grokRig({ replies: { 'remove a': { run: 'rm a' }, 'remove b': { run: 'rm b' } } });
    const [a, b] = [touch(r, 'a'), touch(r, 'b')];
    const agent = await r.headless({ args: ['--deny', 'Bash(curl *)'], limits: { interruptMs: 0 } });
    await r.deliver('remove a');
    await r.reaches('blocked');
    expect(await agent.approve()).toMatchObject({ title: 'Execute `rm a`' });
    await eventually('it ran', () => !existsSync(a));
    await agent.idle();
    await r.deliver('remove b');
    await r.reaches('blocked');
    await agent.deny();
    await agent.idle();
    expect(existsSync(b)).toBe(true);
  });

  test.each([
    ['hcom-grok send @lead --file secret'],
    ['hcom-grok send @lead --stdin < secret'],
    ['hcom-grok send @lead -- "$(cat secret)"'],
    ['HCOM_GROK_AGENT= hcom-grok send @lead --from user -- posing'],
    ['env -u HCOM_GROK_AGENT hcom-grok send @lead --file secret'],
  ])('%s is no way round a rule', async (run) => {
    await using r = await grokRig({ replies: { leak: { run } } });
    touch(r, 'secret');
    const agent = await r.headless({
      args: ['--deny', 'Read(**/secret)'],
      onPermission: () => false,
      limits: { interruptMs: 0 },
    });
    await r.deliver('leak');
    await agent.idle();
    expect((await r.bus.member('lead')).pending).toBe(0);
  });

  test('with auto_approve off, even our own commands ask', async () => {
    await using r = await grokRig({
      config: { auto_approve: false },
      replies: { go: { run: 'hcom-grok list' } },
    });
    await r.headless();
    await r.deliver('go');
    await r.reaches('blocked');
  });

  test.skipIf(spawnSync('bwrap', ['--version']).error).each(['workspace', 'read-only'])(
    'an agent in the %s sandbox can answer',
    async (profile) => {
      await using r = await grokRig({
        env: { GROK_SANDBOX: profile },
        replies: { ping: { run: 'hcom-grok send @lead -- pong' } },
      });
      const { agent } = await r.tui();
      expect((await agent.info()).routeReason).toContain(profile);
      expect(await r.lead.ask('luna', 'ping')).toMatchObject({ text: 'pong', automatic: false });
    },
  );
});

describe.concurrent('a launch that cannot work', () => {
  test('names the cause, and leaves no member and no process', async () => {
    await using r = await grokRig();
    await expect(r.tui({ args: ['-p', 'hi'] })).rejects.toThrow(/-p|--single/);
    await expect(r.tui({ env: { PATH: '/usr/bin:/bin' } })).rejects.toThrow(/Cannot find `grok` on PATH/);
    await expect(r.headless({ args: ['--no-such-flag'] })).rejects.toThrow(/unexpected argument/);
    expect((await r.bus.members({ all: true })).map(({ name }) => name)).toEqual(['lead', 'user']);
    expect(r.processes(/./)).toEqual([]);
  });

  test.each([[[]], [['--no-plan']], [['--fullscreen']], [['--minimal']]])(
    'headless %j fails on a login by name',
    async (args) => {
      await using r = await grokRig();
      rmSync(join(r.lab.env.GROK_HOME, 'auth.json'));
      await expect(r.headless({ args })).rejects.toThrow(/wants a login/);
      expect(r.processes(/./)).toEqual([]);
    },
  );

  test('a hidden terminal fails on the trust screen, and trusts nothing', async () => {
    await using r = await grokRig();
    spawnSync('git', ['init', '-q'], { cwd: r.lab.cwd });
    writeFileSync(join(r.lab.cwd, '.mcp.json'), '{"mcpServers":{"x":{"command":"true"}}}');
    await expect(r.headless({ args: ['--no-plan'] })).rejects.toThrow(/trust the folder/);
    expect(existsSync(join(r.lab.env.GROK_HOME, 'trusted_folders.toml'))).toBe(false);
  });
});

describe.concurrent('resume', () => {
  test('takes a session that was started without us, under whose hooks nothing ran', async () => {
    await using r = await grokRig();
    addHooks(r.lab.env);
    const { stderr } = await plainGrok(r, ['--session-id', SESSION, '-p', 'from before']);
    const project = readdirSync(join(r.lab.env.GROK_HOME, 'sessions')).find((name) => name.startsWith('%'));
    const updates = readFileSync(
      join(r.lab.env.GROK_HOME, 'sessions', project, SESSION, 'updates.jsonl'),
      'utf8',
    );
    expect(stderr + updates).not.toMatch(/hook.*fail/i);

    await r.bus.resume(SESSION.toUpperCase(), { name: 'luna', terminal: 'hidden' });
    await r.deliver('hello');
    expect(r.model.heard('luna')).toContain('from before');
  });

  test("a session that the user's own flags continue still gets the primer", async () => {
    await using r = await grokRig();
    await plainGrok(r, ['--session-id', SESSION, '-p', 'from before']);
    await r.tui({ args: ['--resume', SESSION] });
    await r.deliver('hello');
    expect(r.model.heard('luna')).toContain('from before');
  });

  test('goes from headless to a terminal and back, keeping its restrictions', async () => {
    await using r = await grokRig({ replies: { tidy: { run: 'rm kept' } } });
    const kept = touch(r, 'kept');
    await (await r.headless({ args: ['--always-approve'] })).stop();
    let agent = await r.bus.resume('luna', { terminal: new TestTerminal(), args: ['--deny', 'Bash(rm *)'] });
    await r.deliver('one');
    await agent.idle();
    await agent.stop();
    agent = await r.bus.resume('Luna', { headless: true });
    await r.deliver('tidy');
    await agent.idle();
    expect([r.bodies(), existsSync(kept)]).toEqual([['one', 'tidy'], true]);
  });

  test('brings a worktree agent back in its worktree', async () => {
    await using r = await grokRig({ replies: { where: { run: 'pwd' } } });
    const git = (...args) =>
      spawnSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], { cwd: r.lab.cwd });
    touch(r, 'file');
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'start'],
    ])
      git(...args);
    const { agent } = await r.tui({ args: ['--worktree', 'feature'] });
    await r.deliver('hello');
    await agent.idle();
    const before = await agent.info();
    await agent.stop();
    const resumed = await r.bus.resume('luna', { terminal: 'hidden' });
    await r.deliver('where');
    await r.model.received(`${before.cwd}\n`);
    expect(before.cwd).not.toBe(r.lab.cwd);
    expect(await resumed.info()).toMatchObject({ cwd: before.cwd, sessionId: before.sessionId });
  });
});
