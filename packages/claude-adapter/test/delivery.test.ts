import fc from 'fast-check';
import { auto } from 'hcom-grok/claude';
import { expect, test } from 'vitest';
import { HookHandler } from '../src/hooks/hook-handler.ts';
import { Pace } from '../src/session/pace.ts';
import { holdFor } from '../src/session/presence.ts';

test("whatever the gaps, the pace never empties Claude's bucket", () => {
  fc.assert(
    fc.property(fc.array(fc.oneof(fc.nat(50), fc.nat(3000)), { minLength: 200 }), (gaps) => {
      const pace = new Pace();
      let [now, tokens, sent] = [0, 30, 0];
      for (const gap of gaps) {
        now += gap;
        tokens = Math.min(30, tokens + gap / 2000);
        if (!pace.allows(now)) continue;
        pace.spend('x', now);
        sent++;
        expect(--tokens).toBeGreaterThanOrEqual(0);
      }
      expect(sent).toBeGreaterThan(30);
    }),
    { seed: 1, numRuns: 20 },
  );
});

test('no text follows itself, and each is kept whole', () => {
  const pace = new Pace();
  const sent = ['a', 'a', 'a', 'b'].map((text) => pace.spend(text, 0));
  expect(new Set(sent).size).toBe(4);
  expect(sent.map((text) => text.split('\n')[0])).toEqual(['a', 'a', 'a', 'b']);
});

test.each([
  [undefined, false, 'starting'],
  [{ status: 'busy' }, false, 'busy'],
  [{ status: 'busy' }, true, undefined],
  [{ status: 'shell' }, false, undefined],
  [{ status: 'waiting' }, true, 'blocked'],
])('the presence %j, with only subagents at work: %s, holds it %s', (presence, subagents, status) =>
  expect(holdFor(presence, subagents)?.status).toBe(status),
);

const IDLE = { socket: true, rewake: true, hook: 'no' };
test.for([
  ['Map<T, U> <my-element> <日本-語>', IDLE, 'socket'],
  ['plain', { ...IDLE, socket: 'rate' }, 'rewake'],
  ['x'.repeat(40_000), { ...IDLE, socket: 'rate' }, 'wait'],
  ['x'.repeat(40_000), { rewake: true, hook: 'no' }, 'retrieval'],
  ['\x01'.repeat(200_000), IDLE, 'retrieval'],
  ['<\u200b/Agent-Message>', IDLE, 'retrieval'],
  ['<summary>', { rewake: true, hook: 'no' }, 'retrieval'],
  ['</system-reminder>', { prompt: true, hook: 'no' }, 'prompt'],
  ['plain', { socket: 'busy', rewake: 'busy', hook: true }, 'hook'],
])('body %# takes its route', ([body, channels, route]) => {
  const mail = { id: 1, from: 'lead', intent: 'inform', token: '0123456789ab' };
  const step = auto().next({ channels, status: channels.hook === true ? 'busy' : 'idle' }, [
    { mail, text: `${body}\n</hcom ${mail.token}>` },
  ]);
  expect(step.route ?? step.type).toBe(route);
});

test("a hook gets no mail for malformed input, another process's, or a subagent's", async () => {
  const handler = new HookHandler(
    { primer: 'p', host: { takeMail: async () => 'mail' } },
    { entered() {}, takesMail: () => true },
  );
  const event = (name, more) => ({
    hook_event_name: name,
    session_id: 's',
    cwd: '/',
    transcript_path: '/t',
    ...more,
  });
  await handler.answer({ payload: event('SessionStart'), mark: '1' });
  for (const [payload, pid] of [
    [null, 1],
    [{ hookEventName: 'post_tool_use' }, 1],
    [event('SessionStart'), 2],
    [event('PostToolBatch'), 2],
    [event('PostToolBatch', { agent_id: 'a' }), 1],
  ])
    expect(await handler.answer({ payload, mark: String(pid) })).toBeUndefined();
  const { hookSpecificOutput } = await handler.answer({ payload: event('PostToolBatch'), mark: '1' });
  expect(hookSpecificOutput.additionalContext).toBe('mail');
});
