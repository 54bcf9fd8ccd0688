import { memoryTool } from 'hcom-grok/testing';
import { expect, test } from 'vitest';
import { KEEP_HISTORY, restoreV1 } from '../../../../test/support/v1.ts';
import { collect, next, team, texts } from './support.ts';

const ODD_TEXT = 'pending, with NUL \0 and 🙂';

const oldTeam = () => team({ install: restoreV1, config: KEEP_HISTORY });

test('all of a store that the first version wrote can be read', async () => {
  const r = await oldTeam();
  expect(await r.bus.members({ all: true })).toMatchObject([
    { name: 'lead', status: 'idle', pending: 0 },
    { name: 'luna', tool: 'memory', tag: 'team', pending: 3, parked: 1, usage: { inputTokens: 120 } },
    { name: 'nova', tool: 'grok', status: 'stopped', pending: 1, sessionId: expect.any(String) },
    { name: 'reviewer', status: 'stopped', reason: 'its host ended without notice', pending: 2 },
    { name: 'user' },
  ]);

  const traces = await Promise.all([1, 2, 3, 4, 5, 6, 7, 8, 9].map((id) => r.bus.trace(id)));
  expect(traces.map(({ from, text, deliveries: [{ to, state }] }) => [from, to, state, text])).toEqual([
    ['lead', 'nova', 'delivered', 'Are you there?'],
    ['nova', 'lead', 'delivered', 'I am here.'],
    ['lead', 'luna', 'delivered', 'delivered long ago'],
    ['user', 'luna', 'parked', 'parked'],
    ['lead', 'luna', 'pending', ODD_TEXT],
    ['lead', 'luna', 'pending', 'an open request'],
    ['lead', 'nova', 'pending', 'waiting for nova'],
    ['lead', 'reviewer', 'offered', 'offered'],
    ['lead', 'reviewer', 'pending', 'behind the offered one'],
  ]);
  expect(traces.slice(1, 3)).toMatchObject([{ replyTo: 1, automatic: true }, { thread: 'release' }]);

  const events = await collect(r.bus.events({ after: 0, follow: false }));
  expect(events).toHaveLength((await r.sql('select id from events')).length);
  expect(events).toContainEqual(
    expect.objectContaining({ type: 'tool', member: 'luna', summary: 'npm test' }),
  );
  expect(await r.lead.subscriptions()).toMatchObject([
    { filter: { members: ['luna'], statuses: ['starting'] } },
  ]);
  expect((await r.lead.send('luna', 'delivered long ago', { key: 'first' })).id).toBe(3);
  expect((await r.lead.send('luna', 'new')).id).toBe(10);
});

test('its waiting mail is delivered, and an agent resumes as it was launched', async () => {
  const r = await oldTeam();
  expect(await texts(await r.bus.join('reviewer'))).toEqual(['offered', 'behind the offered one']);

  // The in-memory tool's sessions ended with the process that had them.
  const respond = async (input, { launch }) => {
    const self = await (await r.open({ env: launch.env })).self();
    if (input.includes('an open request')) await self.send('lead', 'the answer', { replyTo: 6 });
  };
  const tool = memoryTool({ respond });
  tool.sessions.find = async () => ({ cwd: r.lab.cwd });
  const luna = await r.bus.resume('luna', { tool });
  expect(tool.agent('luna').launch.args).toEqual(['--deny', 'Write']);
  expect((await next(r.lead)).text).toBe('Subscription 1: luna is starting');
  expect(await next(r.lead)).toMatchObject({ from: 'luna', text: 'the answer', replyTo: 6 });

  await luna.retry();
  await expect.poll(async () => (await luna.info()).pending).toBe(0);
  const { heard } = tool.agent('luna');
  for (const text of ['parked', '🙂', 'an open request']) expect(heard.split(text)).toHaveLength(2);
  expect(heard).not.toContain('delivered long ago');
});
