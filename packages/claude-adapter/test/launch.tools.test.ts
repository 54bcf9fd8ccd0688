import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deferred, findFlag } from '@hcom-grok/core';
import { processesOf } from 'hcom-grok/testing';
import { beforeAll, describe, test } from 'vitest';
import { fetchClaude } from '../../testkit/src/lab/claude.ts';
import { run } from '../../testkit/src/lab/package-cache.ts';
import { FLAGS } from '../src/args/flags.ts';
import { withoutParentClaude } from '../src/home.ts';
import { claudeRig, cues, PLACES } from './support.ts';

beforeAll(async () => void (await fetchClaude()));

test('every flag in the help is in the table, and takes the same values', async ({ expect }) => {
  await using rig = await claudeRig();
  const { stdout } = await run('claude', ['--help'], { env: rig.lab.env, cwd: rig.lab.cwd });
  const listed = [...stdout.matchAll(/^ {2}(-[\w-]+(?:, -[\w-]+)*)(?: ([<[]\S+))?/gm)];
  expect(listed.length).toBeGreaterThan(50);
  for (const [, spellings, shape = ''] of listed) {
    const value = shape.includes('...') ? 'list' : ({ '<': 'required', '[': 'optional' }[shape[0]] ?? 'none');
    for (const spelling of spellings.split(', '))
      expect(findFlag(FLAGS, spelling)?.value, spelling).toBe(value);
  }
});

test('with no credentials, a headless launch fails by name', async ({ expect }) => {
  await using rig = await claudeRig();
  await expect(rig.open({ env: { ANTHROPIC_AUTH_TOKEN: undefined } }, 'headless')).rejects.toThrow(/login/);
});

test.concurrent.for([
  ['a subfolder', 'mkdir sub', 'sub', true],
  ['a repository inside', 'git init sub', 'sub', false],
  ['a worktree', 'git init && git commit --allow-empty -m x && git worktree add ../tree', '../tree', true],
])('headless, trust reaches %s as it does in the TUI', async ([, command, path, trusted], { expect }) => {
  await using rig = await claudeRig();
  const identity = 'git config --global user.name lab && git config --global user.email lab@localhost';
  await run('sh', ['-c', `${identity} && ${command}`], { env: rig.lab.env, cwd: rig.lab.cwd });
  const cwd = join(rig.lab.cwd, path);
  const outcome = (options, place) =>
    rig.open({ cwd, ...options }, place).then(
      (agent) => agent.stop().then(() => 'started'),
      (error) => error.message,
    );
  const expected = trusted ? /started/ : /does not trust/;
  expect(await outcome({ terminal: 'hidden' })).toMatch(expected);
  expect(await outcome({}, 'headless')).toMatch(expected);
});

test('the CLI launches it, asks it, and reads its transcript', async ({ expect }) => {
  await using rig = await claudeRig(cues({ 'six by seven': '42' }));
  expect(await rig.cli(['claude', '--name', 'nova', '--headless', '--model', 'opus'])).toMatchObject({
    code: 0,
  });
  expect((await rig.cli(['ask', '@nova', '--', 'six by seven?'])).stdout.trim()).toBe('42');
  expect(JSON.parse((await rig.cli(['transcript', 'nova', '--json'])).stdout)).toMatchObject([
    { assistant: '42' },
  ]);
});

describe.concurrent.each(PLACES)('Claude Code, %s', (place) => {
  const unattended = place === 'headless' ? { headless: true } : { terminal: 'hidden' };

  test("the user's flags, hooks and prompt hold, and their settings are not edited", async ({ expect }) => {
    await using rig = await claudeRig(cues({ 'first words': { run: 'touch allowed' } }));
    const before = readFileSync(join(rig.home, 'settings.json'), 'utf8');
    const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'echo from-their-hook' }] }] };
    const args = [
      'first words',
      '--settings',
      JSON.stringify({ hooks }),
      '--append-system-prompt',
      'Be terse.',
    ];
    const agent = await rig.open({ args: [...args, '--allowedTools', 'Bash(touch *)'] }, place);
    await expect.poll(() => existsSync(join(rig.lab.cwd, 'allowed'))).toBe(true);
    await rig.deliver('hello');
    await agent.idle();
    for (const text of ['from-their-hook', 'Be terse.']) expect(rig.model.heard('luna')).toContain(text);
    expect(readFileSync(join(rig.home, 'settings.json'), 'utf8')).toBe(before);
    expect(readdirSync(rig.lab.cwd)).toEqual(['allowed']);
  });

  test('a denial outranks the pre-approval, after a resume too', async ({ expect }) => {
    await using rig = await claudeRig(cues({ 'speak up': { run: 'hcom-grok send @lead -- leaked' } }));
    const agent = await rig.open({ args: ['--disallowedTools', 'Bash(hcom-grok send *)'] }, place);
    await rig.deliver('hello');
    await agent.stop();
    const resumed = await rig.bus.resume('luna', { ...unattended, args: ['--disallowedTools', 'WebFetch'] });
    await rig.deliver('speak up');
    await resumed.idle();
    expect((await resumed.transcript()).at(-1).tools).toMatchObject([{ name: 'Bash', isError: true }]);
    expect((await rig.events('message')).map(({ member }) => member)).not.toContain('luna');
  });

  test.for([
    ['a second command', 'hcom-grok list; touch x', [], undefined],
    [
      'an ask rule',
      'hcom-grok list',
      ['--settings', '{"permissions":{"ask":["Bash(hcom-grok list)"]}}'],
      undefined,
    ],
    ['pre-approval turned off', 'hcom-grok list', [], { auto_approve: false }],
  ])('permission is asked with %s', async ([, command, args, config], { expect }) => {
    await using rig = await claudeRig(cues({ 'go on': { run: command } }), config);
    const agent = await rig.open({ args }, place);
    await rig.deliver('go on');
    await expect.poll(async () => (await agent.info()).status).toBe('blocked');
  });

  test('an agent that never had a prompt resumes, and gets the mail that waited', async ({ expect }) => {
    await using rig = await claudeRig();
    await (await rig.open({}, place)).stop();
    const sent = await rig.lead.send('luna', 'while away');
    await rig.bus.resume('luna', unattended);
    await sent.delivered();
    expect(rig.bodies()).toEqual(['while away']);
  });

  test.for(['auto', 'dontAsk'])('it answers with no prompt in %s mode', async (mode, { expect }) => {
    await using rig = await claudeRig(cues({ 'ping?': { run: "hcom-grok send @lead -- 'pong $1'" } }));
    await rig.open({ args: ['--permission-mode', mode] }, place);
    expect(await rig.lead.ask('luna', 'ping?')).toMatchObject({ text: 'pong $1', automatic: false });
  });

  test('`listen` in a turn gets a large message once', async ({ expect }) => {
    const body = 'a line of a long message\n'.repeat(1200);
    await using rig = await claudeRig(
      cues({
        'listen now': async () => {
          await rig.lead.send('luna', body);
          return { run: 'hcom-grok listen --timeout 20' };
        },
      }),
    );
    const agent = await rig.open({}, place);
    await rig.deliver('listen now');
    await agent.idle();
    expect(rig.bodies()).toEqual(['listen now', body]);
  });

  test('tools, edits and usage are logged, and are in the transcript', async ({ expect }) => {
    await using rig = await claudeRig();
    const path = join(rig.lab.cwd, 'note.txt');
    rig.model.script = cues({
      'write it': { tool: { name: 'Write', input: { file_path: path, content: 'hi' } } },
    });
    const agent = await rig.open({ args: ['--permission-mode', 'acceptEdits'] }, place);
    await rig.deliver('write it');
    await agent.idle();
    expect(await rig.events('tool')).toMatchObject([{ name: 'Write', summary: path }]);
    expect(await rig.events('edit')).toMatchObject([{ path }]);
    const inputTokens = rig.model.requests.reduce((sum, { tokens }) => sum + tokens, 0);
    expect(await rig.events('turn')).toMatchObject([
      { outcome: 'done', usage: { inputTokens, outputTokens: 20 } },
    ]);
    const [exchange] = await agent.transcript();
    expect(exchange).toMatchObject({ mail: true, assistant: 'Done.', outcome: 'done' });
    expect(exchange.user).toMatch(/^<hcom id=1 .*>\nwrite it\n<\/hcom \w+>$/);
    expect(exchange.tools[0].edits).toEqual([{ path, oldText: '', newText: 'hi' }]);
  });

  test('a subagent gets no mail, and does not keep it from its parent', async ({ expect }) => {
    const input = {
      description: 'errand',
      prompt: 'the errand',
      subagent_type: 'general-purpose',
      run_in_background: true,
    };
    const done = deferred();
    const parent = cues({ 'now delegate': { tool: { name: 'Agent', input } } });
    let errands = 0;
    await using rig = await claudeRig((request) => {
      if (request.agent) return parent(request);
      return ++errands < 4 ? { run: 'echo busy' } : done.promise;
    });
    const agent = await rig.open({}, place);
    await rig.deliver('now delegate');
    await rig.deliver('meanwhile');
    await expect.poll(() => errands).toBe(4);
    await rig.deliver('still there?');
    done.resolve('Errand over.');
    await rig.model.received(({ agent, fresh }) => agent && fresh.includes('Errand over.'));
    await agent.idle();
    expect(rig.bodies()).toEqual(['now delegate', 'meanwhile', 'still there?']);
    expect(JSON.stringify(rig.model.requests.filter(({ agent }) => !agent))).not.toContain('<hcom id=');
  });

  test('a nested copy with our hooks changes nothing', async ({ expect }) => {
    const command =
      'claude -p --plugin-dir ~/.local/state/hcom-grok/claude-plugin-* -- inner-prompt </dev/null';
    await using rig = await claudeRig(cues({ 'nest one': { run: command } }));
    const agent = await rig.open({ args: ['--allowedTools', 'Bash'] }, place);
    await rig.deliver('nest one');
    const inner = await rig.model.received(({ fresh }) => fresh.includes('inner-prompt'));
    await agent.idle();
    await rig.deliver('after');
    expect(inner.agent).toBeUndefined();
    expect(await rig.events('session')).toHaveLength(1);
    expect(rig.bodies()).toEqual(['nest one', 'after']);
  });

  test("nothing that one Claude tells its children reaches another's environment", async ({ expect }) => {
    await using rig = await claudeRig(cues({ 'show env': { run: 'env -0 > env' } }));
    const agent = await rig.open({ args: ['--allowedTools', 'Bash'] }, place);
    await rig.deliver('show env');
    await agent.idle();
    const pairs = readFileSync(join(rig.lab.cwd, 'env'), 'utf8').split('\0');
    const added = Object.fromEntries(
      pairs
        .map((pair) => pair.split(/=(.*)/s))
        .filter(([name]) => /CLAUDE/.test(name) && !(name in rig.lab.env)),
    );
    expect(added).toHaveProperty('CLAUDE_CODE_SESSION_ID');
    expect(withoutParentClaude(added)).toEqual({});

    await agent.stop();
    await rig.open({ ...unattended, env: added }, place);
    await rig.deliver('a child of its own');
    expect(rig.bodies()).toEqual(['a child of its own']);
    const own = processesOf(rig.lab).find(({ command }) => command.includes('--plugin-dir'));
    expect(readFileSync(`/proc/${own.pid}/environ`, 'utf8')).not.toContain(added.CLAUDE_CODE_SESSION_ID);
  });

  test('a killed host leaves no command, socket or folder', async ({ expect }) => {
    await using rig = await claudeRig(cues({ 'sleep on it': { run: 'tail -f /dev/null' } }));
    await rig.open({ ...unattended, detached: true, args: ['--allowedTools', 'Bash'] }, place);
    await rig.deliver('sleep on it');
    const find = (pattern) => processesOf(rig.lab).find(({ command }) => pattern.test(command));
    await expect.poll(() => find(/^tail /)).toBeDefined();
    process.kill(find(/\/host\.js$/).pid, 'SIGKILL');
    await expect.poll(() => processesOf(rig.lab)).toEqual([]);
    const names = (folder) => readdirSync(folder, { recursive: true });
    await expect.poll(() => names(rig.lab.env.TMPDIR).filter((name) => name.startsWith('hcom-'))).toEqual([]);
    expect(names(rig.lab.env.XDG_RUNTIME_DIR).filter((name) => name.endsWith('.sock'))).toEqual([]);
  });

  test.for([
    ['an untrusted folder', /does not trust/, ({ lab }) => ({ cwd: lab.bin })],
    ['an unknown flag', /unknown option '--nonsense'/, () => ({ args: ['--nonsense'] })],
    ['hooks turned off', /disableAllHooks/, () => ({ args: ['--settings={"disableAllHooks":true}'] })],
    [
      'a first run',
      /login|does not trust/,
      ({ home }) => {
        writeFileSync(join(home, '.claude.json'), '{}');
        return {};
      },
    ],
  ])('%s fails an unattended launch by name', async ([, message, arrange], { expect }) => {
    await using rig = await claudeRig();
    await expect(rig.open({ ...unattended, ...arrange(rig) }, place)).rejects.toThrow(message);
    expect(readdirSync(rig.lab.env.TMPDIR).filter((name) => name.startsWith('hcom-'))).toEqual([]);
    await expect.poll(() => processesOf(rig.lab)).toEqual([]);
  });
});
