import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { explicit } from 'hcom-grok';
import { grok } from 'hcom-grok/grok';
import { eventually, GROK_VERSIONS } from 'hcom-grok/testing';
import { describe, expect, test } from 'vitest';
import { grokRig, untilHungUp } from './grok-rig.ts';

/** The binary itself, which is a child of its launcher. */
const SHARED = /^\S+\/\.grok\/bin\/grok agent --no-leader stdio/;

describe.concurrent.each(GROK_VERSIONS)('a headless fleet on Grok %s', (version) => {
  test('shares one process, and each agent has its own name, folder and rules', async () => {
    await using r = await grokRig({
      version,
      replies: { who: { run: 'hcom-grok send @lead -- "$PWD"' }, tidy: { run: 'rm kept' } },
    });
    const asked = [];
    const onPermission = ({ agent, title }) =>
      asked.push(`${agent}: ${title}`) && title.includes('hcom-grok');
    for (const name of ['a', 'b']) mkdirSync(join(r.lab.cwd, name));
    for (const name of ['a', 'b']) writeFileSync(join(r.lab.cwd, name, 'kept'), '');
    const [a, b] = await Promise.all([
      r.headless({ name: 'a', cwd: join(r.lab.cwd, 'a'), args: ['--always-approve'] }),
      r.headless({ name: 'b', cwd: join(r.lab.cwd, 'b'), onPermission }),
    ]);
    expect(r.processes(SHARED)).toHaveLength(1);
    for (const name of ['a', 'b'])
      expect(await r.lead.ask(name, 'who')).toMatchObject({ from: name, text: join(r.lab.cwd, name) });

    await Promise.all([r.deliver('tidy', 'a'), r.deliver('tidy', 'b')]);
    await Promise.all([a.idle(), b.idle()]);
    expect(['a', 'b'].map((name) => existsSync(join(r.lab.cwd, name, 'kept')))).toEqual([false, true]);
    expect(asked.at(-1)).toBe('b: Execute `rm kept`');

    await r.headless({ name: 'c', env: { EXTRA: '1' } });
    expect(r.processes(SHARED)).toHaveLength(2);
    await a.stop();
    expect((await r.lead.ask('b', 'still there?')).text).toBe('Done.');
  });

  test('comes back with its sessions and mail when the process dies', async () => {
    const stalls = [untilHungUp];
    await using r = await grokRig({
      version,
      replies: { 'in flight': (request) => stalls.shift()?.(request) },
    });
    await r.bus.launchMany(2, grok(), { name: 'w', tag: 'team', headless: true, cwd: r.lab.cwd });
    await r.deliver('before', 'team');
    const inFlight = await r.lead.send('w-1', 'in flight');
    await r.model.received('in flight');
    process.kill(r.processes(SHARED)[0].pid, 'SIGKILL');
    await Promise.all([r.deliver('after', 'team'), inFlight.delivered()]);
    expect([r.bodies('w-1'), r.bodies('w-2')]).toEqual([
      ['before', 'in flight', 'after'],
      ['before', 'after'],
    ]);
  });
});

describe.concurrent('a team of real agents', () => {
  const team = async (options, ...names) => {
    const r = await grokRig(options);
    await Promise.all(names.map((name) => r.headless({ name, args: ['--always-approve'] })));
    return r;
  };

  test("a project's deny rule holds in the shared process", async () => {
    await using r = await grokRig({ env: { GROK_FOLDER_TRUST: '0' }, replies: { tidy: { run: 'rm kept' } } });
    mkdirSync(join(r.lab.cwd, '.grok'));
    writeFileSync(join(r.lab.cwd, '.grok', 'config.toml'), '[permission]\ndeny = ["Bash(rm *)"]\n');
    writeFileSync(join(r.lab.cwd, 'kept'), '');
    await r.headless({ args: ['--always-approve'] });
    await r.lead.ask('luna', 'tidy');
    expect(existsSync(join(r.lab.cwd, 'kept'))).toBe(true);
  });

  test('under the explicit policy, mail is delivered when the agent acknowledges it', async () => {
    await using r = await grokRig({ replies: { 'is still open': { run: 'hcom-grok ack 1' } } });
    await r.headless({ ack: explicit() });
    expect(await r.deliver('sign for this')).toMatchObject({ attempts: 2 });
    expect(r.bodies()).toEqual(['sign for this']);
  });

  test('a question for a user who is not there does not hang the turn', async () => {
    const input = {
      questions: [
        {
          question: 'Which?',
          options: [
            { label: 'a', description: 'a' },
            { label: 'b', description: 'b' },
          ],
        },
      ],
    };
    await using r = await team(
      { replies: { 'choose one': { tool: { name: 'ask_user_question', input } } } },
      'luna',
    );
    expect((await r.lead.ask('luna', 'choose one')).text).toBe('Done.');
  });

  test.each([
    ['leader', { terminal: 'hidden' }, /agent leader/],
    ['terminal', { terminal: 'hidden', strategy: 'sentinel' }, /grok --rules/],
    ['shared process', { headless: true }, SHARED],
  ])('a command does not outlive a killed %s', async (_, place, victim) => {
    await using r = await grokRig({ replies: { 'go long': { run: 'sleep 1; touch begun; sleep 300' } } });
    await r.launch(grok(), { name: 'luna', args: ['--always-approve'], ...place });
    await r.deliver('go long');
    await eventually('it has begun', () => existsSync(join(r.lab.cwd, 'begun')));
    process.kill(r.processes(victim)[0].pid, 'SIGKILL');
    await eventually('it is gone', () => r.processes(/sleep 300/).length === 0);
  });

  test('an agent cannot approve for a peer', async () => {
    await using r = await team(
      { replies: { tidy: { run: 'rm kept' }, 'help out': { run: 'hcom-grok approve luna' } } },
      'nova',
    );
    await r.headless();
    await r.deliver('tidy');
    await r.reaches('blocked');
    await r.lead.ask('nova', 'help out');
    expect(r.model.heard('nova')).toContain('An agent cannot answer a permission request');
    expect((await r.bus.member('luna')).status).toBe('blocked');
  });

  test('when two agents ask each other, the second ask fails at once', async () => {
    const replies = {
      begin: { run: 'hcom-grok ask @nova -- question' },
      '\nquestion\n': { run: 'hcom-grok ask @luna -- counter' },
      'would block both': 'I could not ask.',
    };
    await using r = await team({ replies }, 'luna', 'nova');
    await r.lead.ask('luna', 'begin');
    expect(r.bodies('luna')).toEqual(['begin', 'I could not ask.']);
  });

  test('a request that arrives mid-turn is reminded once, then fails', async () => {
    let working = true;
    await using r = await team(
      {
        replies: {
          '\nquestion\n': () => {
            working = false;
          },
          '': () => (working ? { run: 'ls' } : undefined),
        },
      },
      'luna',
    );
    await r.deliver('work');
    await expect(r.lead.ask('luna', 'question')).rejects.toThrow(/even when reminded/);
    expect(r.model.copies('luna', 'still waits for your reply')).toBe(1);
  });

  test('a ring of three stops at the budget, keeps its mail, and tells the user', async () => {
    const next = { a: 'b', b: 'c', c: 'a' };
    await using r = await team(
      {
        config: { max_hops: 4 },
        env: { HCOM_GROK_MAX_HOPS: '4' },
        replies: { '\nround\n': ({ agent }) => ({ run: `hcom-grok send @${next[agent]} -- round` }) },
      },
      'a',
      'b',
      'c',
    );
    await r.lead.send('a', 'round');
    const user = await r.bus.join('user');
    expect((await user.inbox().next()).value.text).toMatch(/from b to c is parked/);
    expect(await r.bus.member('c')).toMatchObject({ parked: 1 });
    expect(['a', 'b', 'c'].map((name) => r.bodies(name).length)).toEqual([2, 2, 1]);
  });

  test('two agents that edit one file are both told, and neither is woken', async () => {
    const write = ({ agent }) => ({
      tool: { name: 'write', input: { file_path: 'shared.txt', content: agent } },
    });
    await using r = await team({ replies: { 'write it': write } }, 'luna', 'nova');
    await r.lead.ask('luna', 'write it');
    await r.lead.ask('nova', 'write it');
    expect(r.model.heard('nova')).toMatch(/You and luna both edited .*shared\.txt/);
    expect(await r.bus.member('luna')).toMatchObject({ status: 'idle', pending: 1 });
    await r.deliver('next');
    expect(r.model.heard('luna')).toMatch(/You and nova both edited/);
    expect(await r.bus.recent(9, { types: ['edit'] })).toHaveLength(2);
    await eventually('the usage is in', async () => (await r.bus.member('nova')).usage.inputTokens > 0);
    const inputTokens = r.model.requests.reduce(
      (sum, { agent, tokens }) => sum + (agent === 'nova' ? tokens : 0),
      0,
    );
    expect((await r.bus.member('nova')).usage).toEqual({ inputTokens, outputTokens: 20 });
  });

  test('an agent that subscribes is told by mail when another is idle', async () => {
    await using r = await team(
      {
        replies: {
          watch: { run: 'hcom-grok events sub --agent nova --status idle,blocked --once' },
          'long job': untilHungUp,
        },
      },
      'luna',
      'nova',
    );
    await r.lead.send('nova', 'long job');
    await r.model.received('long job');
    await r.lead.ask('luna', 'watch');
    await (await r.bus.agent('nova')).interrupt();
    expect((await r.model.received('nova is idle')).agent).toBe('luna');
  });

  test('an agent starts an agent, which has an identity of its own and outlives it', async () => {
    await using r = await team(
      {
        replies: {
          hire: { run: 'hcom-grok grok --name child; echo done-$((6*7))' },
          'done-42': untilHungUp,
          'sign in': { run: 'hcom-grok send @lead -- here' },
        },
      },
      'luna',
    );
    const [parent] = r.processes(SHARED);
    await r.lead.send('luna', 'hire');
    // An agent that dies within a turn takes that turn's commands with it, but not the agents that they started.
    await r.model.received('done-42');
    process.kill(parent.pid, 'SIGKILL');
    await r.bus.kill('luna');
    expect(await r.lead.ask('child', 'sign in')).toMatchObject({
      from: 'child',
      text: 'here',
      automatic: false,
    });
    await r.bus.kill('child');
    await eventually('its host has gone', () => r.processes(/./).length === 0);
  });
});
