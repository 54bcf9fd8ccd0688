import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { CLI } from '../../../../test/support/rig.ts';
import { collect, drain, fails, next, team, texts } from './support.ts';

test('the log tells the journey of a message, and filters narrow it', async () => {
  const r = await team();
  const { handle } = await r.agent('luna');
  const sent = await r.lead.send('luna', 'hi');
  await sent.delivered();
  await handle.idle();
  const log = (filter) => collect(r.bus.events({ after: 0, follow: false, ...filter }));
  expect(await log({ messageId: sent.id })).toMatchObject([
    { type: 'message', member: 'lead', to: ['luna'], text: 'hi' },
    { type: 'offered', member: 'luna', route: 'prompt' },
    { type: 'delivered', member: 'luna' },
  ]);
  expect((await r.bus.trace(sent.id)).events).toEqual(await log({ messageId: sent.id }));
  const statuses = await log({ types: ['status'], members: ['@Luna'] });
  expect(statuses.map(({ status }) => status)).toEqual(['starting', 'idle', 'busy', 'idle']);
  expect(await log({ statuses: ['busy'] })).toEqual([statuses[2]]);
  expect(await r.bus.recent(2, { types: ['status'] })).toEqual(statuses.slice(2));
});

test('a bad filter or position is refused', async () => {
  const r = await team();
  for (const options of [{ types: ['mesage'] }, { statuses: ['asleep'] }, { after: -1 }, { messageId: 1.5 }])
    expect(() => r.bus.events(options)).toThrow(expect.objectContaining({ code: 'invalid' }));
  await fails(r.bus.recent(1, { members: ['laed'] }), 'not-found', /"lead"/);
});

test('a stream starts at the call, resumes from a position, and ends when the bus closes', async () => {
  const r = await team();
  await r.lead.send('user', 'before');
  const bus = await r.open();
  const stream = bus.events({ types: ['message'] });
  await (await bus.self()).send('lead', 'first');
  const { value: first } = await stream.next();
  expect(first.text).toBe('first');
  const waiting = stream.next();
  await r.lead.send('user', 'second');
  expect((await waiting).value.text).toBe('second');
  const rest = collect(stream);
  await bus.close();
  expect(await rest).toEqual([]);
  const resumed = r.bus.events({ after: first.id, follow: false, types: ['message'] });
  expect(await collect(resumed)).toMatchObject([{ text: 'second' }]);
});

test('a follower skips nothing while many write at once', async () => {
  const r = await team();
  const stream = r.bus.events({ types: ['message'] });
  const sending = [1, 2, 3, 4].map(async () => {
    const me = await (await r.open()).self();
    const ids = [];
    for (let n = 0; n < 40; n++) ids.push((await me.send('lead', 'hi')).id);
    return ids;
  });
  const seen = [];
  for await (const { messageId } of stream) if (seen.push(messageId) === 160) break;
  expect(seen).toEqual((await Promise.all(sending)).flat().sort((a, b) => a - b));
});

test('a subscription mails its hits until it is ended', async () => {
  const r = await team();
  const { memory } = await r.agent('luna');
  const { id } = await r.lead.subscribe({ members: ['Luna'], statuses: ['blocked'] });
  for (const reason of ['a dialog', 'another']) {
    memory.block(reason);
    expect(await next(r.lead)).toMatchObject({
      from: 'hcom',
      text: `Subscription ${id}: luna is blocked: ${reason}`,
    });
  }
  await fails((await r.bus.self()).unsubscribe(id), 'not-found');
  await fails(r.lead.unsubscribe(Number.NaN), 'not-found');
  await r.lead.unsubscribe(id);
  memory.block('a third');
  await expect.poll(async () => (await r.bus.member('luna')).reason).toBe('a third');
  expect(await texts(r.lead)).toEqual([]);
  await fails(r.lead.subscribe({ types: ['message'] }), 'invalid');
  await fails(r.lead.subscribe({ members: ['lnua'] }), 'not-found');
});

test('a subscription to a status that holds already hits at once, and `once` ends it', async () => {
  const r = await team();
  await r.agent('luna');
  await r.lead.subscribe({ members: ['luna'], statuses: ['idle', 'blocked'] }, { once: true });
  expect(await texts(r.lead)).toEqual([expect.stringContaining('luna is idle')]);
  expect(await r.lead.subscriptions()).toEqual([]);
});

test('two agents that edit one file are each told once, and not woken', async () => {
  const r = await team();
  const [luna, nova] = await Promise.all([r.agent('luna'), r.agent('nova')]);
  let edits = 0;
  const edit = async (agent, path) => {
    agent.host.emit({ type: 'edit', edits: [{ path }] });
    await expect.poll(() => r.bus.recent(99, { types: ['edit'] })).toHaveLength(++edits);
  };
  const pending = async () => (await r.bus.members()).map((member) => member.pending);
  await edit(luna, '/long ago');
  await r.sql('update edits set at = at - 31000');
  await edit(nova, '/long ago');
  await edit(luna, '/hers');
  await edit(luna, '/hers');
  expect(await pending()).toEqual([0, 0, 0]);

  const path = `/src/${Array.from({ length: 100 }, () => crypto.randomUUID()).join('/')}`;
  for (const agent of [luna, nova, luna, nova]) await edit(agent, path);
  expect(await pending()).toEqual([0, 1, 1]);
  expect([...luna.memory.offers, ...nova.memory.offers]).toEqual([]);
  await (await r.lead.send('luna', 'next')).delivered();
  expect(luna.memory.heard).toContain(`You and nova both edited ${path}`);
});

test('usage adds up over turns and resumes, as numbers', async () => {
  const r = await team();
  const { host, handle, tool } = await r.agent('luna');
  const spent = { type: 'usage', usage: { inputTokens: 3e9, outputTokens: 7 } };
  host.emit(spent);
  await handle.stop();
  await r.bus.resume('luna');
  tool.agent('luna').launch.host.emit(spent);
  await expect
    .poll(async () => (await r.bus.member('luna')).usage)
    .toEqual({ inputTokens: 6e9, outputTokens: 14 });
});

test('NUL and half characters in what a tool reports do not hold up its mail', async () => {
  const r = await team();
  const { host, memory } = await r.agent('luna');
  const odd = 'a\0b\ud83d';
  host.emit({ type: 'tool-call', name: 'shell', input: odd }, { type: 'edit', edits: [{ path: `/${odd}` }] });
  host.setRoute('prompt', odd);
  memory.block(odd);
  await expect.poll(async () => (await r.bus.member('luna')).reason).toMatch(/^a.b/);
  memory.block(undefined);
  await (await r.lead.send('luna', 'hi')).delivered();
  expect(await r.bus.recent(1, { types: ['tool'] })).toMatchObject([{ summary: odd.toWellFormed() }]);
  expect(await drain(r.lead)).toEqual([]);
});

test('a stream has what another process sent while this one was busy', async () => {
  const r = await team();
  const stream = r.bus.events({ types: ['message'] });
  execFileSync(process.execPath, [CLI, 'send', '@lead', '--', 'at once'], { env: r.lab.env });
  await r.lead.send('user', 'later');
  expect((await stream.next()).value.text).toBe('at once');
});
