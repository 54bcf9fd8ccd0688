import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readComposer, SENTINEL } from 'hcom-grok/grok';
import { eventually, GROK_VERSIONS } from 'hcom-grok/testing';
import { describe, expect, test } from 'vitest';
import { grokRig, once, quick, untilHungUp } from './grok-rig.ts';

/** The binary itself, which is a child of its launcher. */
const TUI = /^\S+\/\.grok\/bin\/grok --rules/;

describe.concurrent.each(GROK_VERSIONS)('the sentinel on Grok %s', (version) => {
  const sentinel = { strategy: 'sentinel', ...quick };

  test('twelve messages, one for each continuation, all arrive', async () => {
    let sent = 1;
    await using r = await grokRig({
      version,
      replies: { 'link ': async () => void (sent < 12 && (await r.lead.send('luna', `link ${++sent}`))) },
    });
    const { agent } = await r.tui(sentinel);
    await r.lead.send('luna', 'link 1');
    await r.model.received('link 12');
    await agent.idle();
    expect(r.bodies()).toEqual(Array.from({ length: 12 }, (_, index) => `link ${index + 1}`));
    expect(r.model.heard('luna').split(`\n${SENTINEL}\n`)).toHaveLength(3);
  });

  test('a sentinel that Ctrl+C puts back blocks nothing', async () => {
    await using r = await grokRig({ version });
    r.model.script = once(untilHungUp);
    const { terminal } = await r.tui(sentinel);
    const sent = await r.lead.send('luna', 'persistent');
    await r.model.received(`\n${SENTINEL}\n`);
    await terminal.shows('[stop]');
    terminal.press('\x03');
    await sent.delivered();
    expect(r.bodies()).toEqual(['persistent']);
  });

  test('a person who types the sentinel keeps that draft', async () => {
    await using r = await grokRig({ version });
    const { terminal } = await r.tui(sentinel);
    await terminal.type(SENTINEL);
    const sent = await r.lead.send('luna', 'waits');
    await eventually('it waits for the draft', async () => /draft/.test((await r.delivery(sent)).reason));
    expect(readComposer(await terminal.screen())).toEqual({ kind: 'draft', text: SENTINEL });
    expect(r.model.requests).toEqual([]);
  });

  test('an echo two seconds late gives one sentinel and no early ack', async () => {
    await using r = await grokRig({ version });
    const { emptied } = await r.tui(sentinel);
    await emptied();
    const [{ pid }] = r.processes(TUI);
    process.kill(pid, 'SIGSTOP');
    const sent = await r.lead.send('luna', 'late');
    await expect(sent.delivered({ signal: AbortSignal.timeout(2000) })).rejects.toThrow();
    process.kill(pid, 'SIGCONT');
    await sent.delivered();
    expect(r.model.requests.map(({ fresh }) => fresh.endsWith(`\n${SENTINEL}\n</user_query>`))).toEqual([
      true,
      false,
    ]);
  });
});

describe.concurrent('in a terminal', () => {
  test('full-text pastes a short message, and sends anything else by the sentinel', async () => {
    await using r = await grokRig();
    const { agent } = await r.tui({ strategy: 'full-text' });
    expect(await r.deliver('short and plain')).toMatchObject({ route: 'full-text' });
    expect(r.model.requests).toHaveLength(1);
    await agent.idle();
    expect(await r.deliver('a\ttab')).toMatchObject({ route: 'sentinel' });
  });

  test('a suggestion in the composer does not hold mail back', async () => {
    await using r = await grokRig({ env: { GROK_PROMPT_SUGGESTIONS: 'true' } });
    const { terminal } = await r.tui({ strategy: 'sentinel' });
    await r.deliver('first');
    await terminal.shows('accept suggestion');
    await r.deliver('second');
    expect(r.bodies()).toEqual(['first', 'second']);
  });

  test('an open menu stays open', async () => {
    await using r = await grokRig();
    const { agent, terminal } = await r.tui();
    terminal.press('/mod');
    await terminal.shows('/model');
    await r.deliver('behind the menu');
    await agent.idle();
    await terminal.shows('/model');
  });

  test('when Grok is killed, the terminal is restored, its helpers end, and mail stays', async () => {
    await using r = await grokRig();
    const { agent, terminal } = await r.tui();
    const { xterm } = terminal.emulator;
    await terminal.shows(() => xterm.modes.mouseTrackingMode !== 'none');
    const quiet = await r.lead.send('luna', 'noted', { intent: 'ack' });
    process.kill(r.processes(TUI)[0].pid, 'SIGKILL');
    expect(await agent.exited()).toMatchObject({ code: 137 });
    const { cursor, bracketedPaste } = await terminal.screen();
    expect([xterm.modes.mouseTrackingMode, xterm.buffer.active.type, bracketedPaste, cursor.visible]).toEqual(
      ['none', 'normal', false, true],
    );
    expect(await agent.info()).toMatchObject({ status: 'stopped', pending: 1 });
    expect((await r.delivery(quiet)).state).toBe('pending');
    expect(r.processes(/./)).toEqual([]);
  });

  test.each(['attach', 'sentinel'])(
    'under %s, a nested Grok, a subagent and Claude-format hooks change nothing',
    async (strategy) => {
      const task = {
        description: 'Look',
        prompt: 'sub-task',
        subagent_type: 'general-purpose',
        background: false,
      };
      await using r = await grokRig({
        replies: {
          'nest it': { run: 'grok -p inner-prompt' },
          'delegate it': { tool: { name: 'spawn_subagent', input: task } },
        },
      });
      mkdirSync(join(r.lab.home, '.claude'));
      writeFileSync(
        join(r.lab.home, '.claude', 'settings.json'),
        JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: 'command', command: 'true' }] }] } }),
      );
      const { agent } = await r.tui({ strategy, args: ['--always-approve'] });
      const { sessionId } = await agent.info();
      await r.deliver('nest it');
      await r.model.received('inner-prompt');
      await agent.idle();
      await r.deliver('delegate it');
      await r.model.received('sub-task');
      await r.deliver('still here');
      expect(r.bodies()).toEqual(['nest it', 'delegate it', 'still here']);
      expect((await agent.info()).sessionId).toBe(sessionId);
    },
  );

  test('listen inside a turn gives the model all of a long message, once', async () => {
    const long = 'a line of the long message\n'.repeat(1200).slice(0, 30_000);
    const listen = async () => {
      await r.lead.send('luna', long);
      return { run: 'hcom-grok listen --timeout 20' };
    };
    await using r = await grokRig({ replies: { 'wait for it': listen } });
    const { agent } = await r.tui();
    await r.deliver('wait for it');
    await agent.idle();
    expect(r.bodies()).toEqual(['wait for it', long]);
    expect(await r.delivery({ id: 2 })).toMatchObject({ state: 'delivered', route: 'listen', attempts: 1 });
  });

  test("the user's next turn releases parked mail, and ends the wait after an interrupt", async () => {
    await using r = await grokRig({
      replies: { 'own work': once(untilHungUp), 'first try': once(() => ({ fail: 400 })) },
    });
    const { terminal, emptied } = await r.tui({ limits: { attempts: 1, interruptMs: 600_000 } });
    const parked = await r.lead.send('luna', 'first try');
    await expect(parked.delivered()).rejects.toMatchObject({ code: 'parked' });
    await emptied();
    await terminal.submit('own work');
    await r.model.received('own work');
    await terminal.shows('[stop]');
    terminal.press('\x03');
    await r.reaches('idle');
    const held = await r.lead.send('luna', 'held back');
    await eventually('it is held', async () => /interrupted/.test((await r.delivery(held)).reason));
    await terminal.shows((screen) => readComposer(screen).text === 'own work');
    terminal.press('\r');
    await Promise.all([parked.delivered(), held.delivered()]);
    expect(r.bodies()).toEqual(['first try', 'held back']);
  });
});
