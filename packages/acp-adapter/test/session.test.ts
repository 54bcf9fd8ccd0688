import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { acp } from 'hcom-grok/acp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { rig } from '../../../test/support/rig.ts';

const FAKE = fileURLToPath(new URL('fake-agent.ts', import.meta.url));
const limits = { backoffMs: 5, settleMs: 5, interruptMs: 5 };
const fake = (habits = {}) => acp({ command: process.execPath, args: ['agent.mjs', JSON.stringify(habits)] });
const script = (...steps) => steps.map((step) => `do: ${step}`).join('\n');
const shell = (rawInput, title = 'Run') => `permit ${JSON.stringify({ kind: 'execute', title, rawInput })}`;

function isAlive(pid) {
  const state = execFileSync('sh', ['-c', `ps -o stat= -p ${pid} || true`], { encoding: 'utf8' });
  return /^\s*[^Z\s]/.test(state);
}

async function setUp(config) {
  const it = await rig({ config });
  onTestFinished(() => it[Symbol.asyncDispose]());
  const path = (name) => join(it.lab.cwd, name);
  copyFileSync(FAKE, path('agent.mjs'));
  const read = (name) => (existsSync(path(name)) ? readFileSync(path(name), 'utf8') : '');
  return {
    ...it,
    path,
    read,
    start: (habits, options) => it.launch(fake(habits), { name: 'ada', headless: true, limits, ...options }),
    ask: async (...steps) => (await it.lead.ask('ada', script(...steps))).text,
    prompts: () => read('prompts').split('\n').filter(Boolean).map(JSON.parse),
    process: () => JSON.parse(read('agent.json')),
  };
}

describe('receipts', () => {
  test('the reply is the last message, and the primer goes in once', async () => {
    const it = await setUp();
    await it.start();
    const call = 'update {"sessionUpdate":"tool_call","toolCallId":"1","title":"Look"}';
    expect(await it.ask('say Looking.', call, 'subagent Not mine.', 'say Found| it.')).toBe('Found it.');
    expect(await it.ask('say Again.')).toBe('Again.');
    expect(it.prompts().map((text) => text.includes('bus is ada'))).toEqual([true, false]);
  });

  test.each([
    ['an error response', ['fail Overloaded']],
    ['an error printed as a message', ['print Error: Overloaded']],
    ['a thought', ['think Retrying']],
    ['a message that broke off', ['print Let me', 'fail Overloaded']],
    ['a refusal', ['stop refusal']],
  ])('%s is no receipt, and text that the agent kept is only nudged', async (_, steps) => {
    const it = await setUp();
    await it.start();
    await (await it.lead.send('ada', script(...steps))).delivered();
    expect(it.prompts()).toEqual([
      expect.stringContaining(steps[0]),
      expect.stringMatching(/^<hcom notice>/),
    ]);
  });

  test.each([{ dropsFailures: true }, { cannotLoad: true }])(
    'mail and primer are sent again if the agent does not show them: %o',
    async (habits) => {
      const it = await setUp();
      await it.start(habits);
      await (await it.lead.send('ada', script('fail Overloaded'))).delivered();
      const [first, ...rest] = it.prompts();
      expect(rest).toEqual([first]);
    },
  );

  test('an old answer in the replay does not deliver new mail', async () => {
    const it = await setUp();
    await it.start({}, { limits: { ...limits, attempts: 1 } });
    await it.ask('say Hello.');
    const first = await it.lead.send('ada', script('fail One'));
    await expect(first.delivered()).rejects.toMatchObject({ code: 'parked' });
    const second = await it.lead.send('ada', script('fail Two'));
    await expect(second.delivered()).rejects.toMatchObject({ code: 'parked' });
    expect(await it.delivery(first)).toMatchObject({ state: 'parked' });
  });

  test('ask fails with the cause', async () => {
    const it = await setUp();
    await it.start({ dropsFailures: true });
    await expect(it.ask('print Error: Bad request')).rejects.toThrow(/Bad request/);
  });

  test('the primer goes in again after the context was compacted', async () => {
    const it = await setUp();
    await it.start();
    for (const used of [9000, 9500, 2000, 2500])
      await it.ask(`update {"sessionUpdate":"usage_update","size":10000,"used":${used}}`, 'say Yes.');
    expect(it.prompts().map((text) => text.includes('bus is ada'))).toEqual([true, false, false, true]);
  });

  test('an update of a kind that is not known is ignored in silence', async () => {
    const printed = vi.spyOn(console, 'error');
    onTestFinished(() => printed.mockRestore());
    const it = await setUp();
    await it.start();
    expect(await it.ask('update {"sessionUpdate":"weather"}', 'say Fine.')).toBe('Fine.');
    expect(printed).not.toHaveBeenCalled();
  });

  test('an agent that was not measured fetches a body that mentions a file', async () => {
    const it = await setUp();
    writeFileSync(it.path('secret.txt'), '');
    await it.start();
    await it.ask('say Hello, @lead.');
    await it.lead.send('ada', 'See @secret.txt.');
    await expect.poll(() => it.prompts()[1]).toContain('hcom-grok read');
    expect(it.prompts().join()).not.toContain('secret.txt');
  });
});

describe('permissions', () => {
  test('only a plain command of our own runs unasked', async () => {
    const it = await setUp();
    const asked = [];
    await it.start({}, { onPermission: ({ title }) => asked.push(title) === 1 });
    expect(await it.ask(shell({ command: 'hcom-grok list' }))).toBe('allow_once');
    expect(await it.ask(shell({ command: 'hcom-grok list\nmake' }))).toBe('allow_once');
    expect(await it.ask(shell({ command: 'make' }, 'hcom-grok list'))).toBe('reject_once');
    expect(await it.ask(shell(undefined, 'hcom-grok trace 1'))).toBe('reject_once');
    expect(await it.ask(shell({ command: 'hcom-grok read 1', env: { PATH: '.' } }))).toBe('reject_once');
    expect(asked).toEqual(['hcom-grok list\\nmake', 'make', 'hcom-grok trace 1', 'hcom-grok read 1']);
  });

  test('nothing runs unasked when that is turned off', async () => {
    const it = await setUp({ auto_approve: false });
    await it.start({}, { onPermission: () => false });
    expect(await it.ask(shell({ command: 'hcom-grok list' }))).toBe('reject_once');
  });

  test('an interrupt withdraws the request', async () => {
    const it = await setUp();
    const ada = await it.start();
    await it.lead.send('ada', script(shell({ command: 'make' })));
    await expect
      .poll(() => ada.info())
      .toMatchObject({ status: 'blocked', reason: 'wants permission: make' });
    await ada.interrupt();
    await ada.idle();
    expect((await ada.transcript())[0]).toMatchObject({ assistant: 'cancelled', outcome: 'interrupted' });
  });
});

describe('lifetime', () => {
  test.each([undefined, {}, { command: ' ' }, { command: 'a', args: '--acp' }, { command: 'a', arg: [] }])(
    'refuses the options %j',
    (options) => expect(() => acp(options)).toThrow('needs a command'),
  );

  test('a missing program is named', async () => {
    const it = await setUp();
    await expect(it.launch(acp({ command: 'gemini --acp' }), { headless: true })).rejects.toThrow(
      'Cannot find `gemini --acp`',
    );
  });

  test('a login is asked for with the phase and the stderr, and the child is gone', async () => {
    const it = await setUp();
    await expect(it.start({ wantsLogin: true })).rejects.toThrow(
      /during the start of a session: Authentication required.*Starting up.*sign in/,
    );
    expect(isAlive(it.process().pid)).toBe(false);
  });

  test('a stalled launch times out with the phase and the stderr, and the child is gone', async () => {
    const it = await setUp();
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    const failure = it.start({ stalls: true }).catch((error) => error);
    await expect.poll(() => existsSync(it.path('stalled'))).toBe(true);
    await vi.advanceTimersByTimeAsync(46_000);
    expect(await failure).toMatchObject({
      code: 'timeout',
      message: expect.stringMatching(/stalled during the start of a session.*Starting up/),
    });
    expect(isAlive(it.process().pid)).toBe(false);
  });

  test('a crash makes no second copy, and a resume keeps the arguments', async () => {
    const it = await setUp();
    const ada = await it.start({}, { args: ['--read-only'] });
    const sent = await it.lead.send('ada', script('die'));
    expect(await ada.exited()).toMatchObject({ code: 3 });
    await it.bus.resume('ada', { limits, args: ['--fast'] });
    await sent.delivered();
    expect(it.prompts().map((text) => text.includes('do: die'))).toEqual([true, false]);
    expect(it.process().args).toEqual(['--read-only', '--fast']);
    expect((await ada.transcript()).map(({ outcome }) => outcome)).toContain('unfinished');
  });

  test('a session that was never saved is replaced, and one that was lost is not', async () => {
    const it = await setUp();
    await (await it.start()).stop();
    const ada = await it.bus.resume('ada');
    await it.ask('say Hello.');
    const { sessionId } = await ada.info();
    await ada.stop();
    rmSync(it.path(`${sessionId}.history`));
    await expect(it.bus.resume('ada')).rejects.toThrow('No such session');
    expect(await ada.info()).toMatchObject({ sessionId });
  });

  test('the transcript is not written through a link', async () => {
    const it = await setUp();
    const ada = await it.start();
    await it.ask('say One.');
    const file = join(it.lab.home, '.grok/hcom/transcripts', `${(await ada.info()).sessionId}.jsonl`);
    rmSync(file);
    symlinkSync(it.path('profile'), file);
    expect(await it.ask('say Two.')).toBe('Two.');
    expect(existsSync(it.path('profile'))).toBe(false);
  });

  test('what the agent cannot do is refused', async () => {
    const it = await setUp();
    await (await it.start({ cannotLoad: true })).stop();
    await expect(it.bus.resume('ada')).rejects.toThrow('fake cannot resume');
    await expect(it.bus.fork('ada')).rejects.toThrow('fake cannot fork');
  });

  test.each(['stop', 'kill the agent', 'kill the host'])('a running command ends too: %s', async (how) => {
    const it = await setUp();
    const ada = await it.start({}, { detached: how === 'kill the host' });
    await it.lead.send('ada', script('sleep'));
    await expect.poll(() => it.read('command.pid')).not.toBe('');
    const { pid } = it.process();
    const host = Number(execFileSync('ps', ['-o', 'ppid=', '-p', pid]));
    if (how === 'stop') await ada.stop();
    else {
      // Commands are looked for four times a second, and nothing outside shows when.
      await sleep(1500);
      process.kill(how === 'kill the host' ? host : pid, 'SIGKILL');
    }
    await expect.poll(() => [pid, it.read('command.pid')].filter(isAlive)).toEqual([]);
  });
});

describe('the handshake', () => {
  test('an agent that wants a login gets its only method, and one that wants none gets none', async () => {
    const it = await setUp();
    await (await it.start({ authMethods: ['key'] })).stop();
    expect(it.read('login')).toBe('');
    await it.start({ wantsLogin: true, authMethods: ['key'] });
    expect([it.read('login'), await it.ask('say In.')]).toEqual(['key', 'In.']);
  });

  test('among several methods, the caller chooses', async () => {
    const it = await setUp();
    const habits = { wantsLogin: true, authMethods: ['browser', 'key'] };
    await expect(it.start(habits)).rejects.toThrow(/one of browser, key with --auth-method/);
    const launch = (method) =>
      it.cli(['acp', '--auth-method', method, '--', process.execPath, 'agent.mjs', JSON.stringify(habits)]);
    expect((await launch('typo')).stderr).toMatch(/no login method "typo". Use browser, key/);
    expect(it.read('login')).toBe('');
    expect([(await launch('key')).code, it.read('login')]).toEqual([0, 'key']);
  });

  test('an agent with another version of the protocol is ended, and both versions are named', async () => {
    const it = await setUp();
    await expect(it.start({ protocolVersion: 2 })).rejects.toThrow(
      /version 2 of ACP.*speaks 1. Update hcom-grok/,
    );
    expect(isAlive(it.process().pid)).toBe(false);
  });
});
