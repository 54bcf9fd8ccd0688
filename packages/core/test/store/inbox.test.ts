import { explicit } from 'hcom-grok';
import { expect, test } from 'vitest';
import { collect, fails, next, team, texts } from './support.ts';

test('mail stays until it is acknowledged', async () => {
  const r = await team();
  const [one, two] = await Promise.all(['one', 'two', 'three'].map((text) => r.lead.send('lead', text)));
  for await (const message of r.lead.inbox()) {
    if (message.id === two.id) break;
    await message.ack();
    await message.ack();
  }
  expect([(await r.delivery(one)).state, (await r.delivery(two)).state]).toEqual(['delivered', 'pending']);
  expect(await texts(r.lead)).toEqual(['two', 'three']);
  expect(await texts(r.lead)).toEqual([]);
});

test('a message that arrives between a read and its ack stays pending', async () => {
  const r = await team();
  await r.lead.send('lead', 'first');
  for await (const message of r.lead.inbox()) {
    const second = await r.lead.send('lead', 'second');
    await message.ack();
    expect((await r.delivery(second)).state).toBe('pending');
    break;
  }
});

test('a backlog of many pages comes in order', async () => {
  const r = await team();
  const bodies = Array.from({ length: 300 }, (_, n) => `m${n}`);
  await Promise.all(bodies.map((text) => r.lead.send('lead', text)));
  expect((await collect(r.lead.inbox({ wait: false }))).map(({ text }) => text)).toEqual(bodies);
});

test('two readers of one inbox share its mail', async () => {
  const r = await team();
  await Promise.all(Array.from({ length: 20 }, (_, n) => r.lead.send('lead', `m${n}`)));
  const read = (await Promise.all([texts(r.lead), texts(r.lead)])).flat();
  expect(read).toHaveLength(20);
  expect(new Set(read).size).toBe(20);
});

test('a name has one owner, and the next one takes over its mail, read or not', async () => {
  const r = await team();
  const other = await r.open();
  const first = await other.join('nova');
  await fails(r.bus.join('Nova'), 'conflict', /already running/);
  await r.lead.send('nova', 'read');
  await r.lead.send('nova', 'unread');
  const { value: held } = await first.inbox().next();
  await first.leave();
  const second = await r.bus.join('nova');
  await fails(held.ack(), 'conflict', /no longer owns/);
  await fails(first.ack(held.id), 'conflict', /no longer owns/);
  expect(await texts(second)).toEqual(['read', 'unread']);
});

test('an agent whose mail was read under its name can still be resumed', async () => {
  const r = await team();
  const { handle, tool } = await r.agent('luna');
  await (await r.lead.send('luna', 'remember this')).delivered();
  await handle.stop();
  await (await r.bus.join('luna')).leave();
  expect(await (await r.bus.resume('luna')).info()).toMatchObject({ tool: 'memory', status: 'idle' });
  expect(tool.agent('luna').heard).toContain('remember this');
});

test('of many who join under one name at once, one gets it', async () => {
  const r = await team();
  const buses = await Promise.all([1, 2, 3, 4].map(() => r.open()));
  const joins = await Promise.allSettled(buses.map((bus) => bus.join('nova')));
  expect(joins.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
});

test('a member that has left cannot disturb its successor in the same process', async () => {
  const r = await team();
  await r.lead.leave();
  const again = await r.bus.join('lead');
  await again.send('lead', 'mine');
  await r.lead.leave();
  expect(await texts(r.lead)).toEqual([]);
  expect(await texts(again)).toEqual(['mine']);
});

test('a waiting inbox ends on leave and on close, and throws on its signal', async () => {
  const r = await team();
  const bus = await r.open();
  const [a, b] = await Promise.all([bus.join('a'), bus.join('b')]);
  const [first, second] = [collect(a.inbox()), collect(b.inbox())];
  await expect(collect(r.lead.inbox({ signal: AbortSignal.timeout(20) }))).rejects.toMatchObject({
    name: 'TimeoutError',
  });
  await a.leave();
  expect(await first).toEqual([]);
  await bus.close();
  expect(await second).toEqual([]);
});

test('a signal that fires during a claim leaves the mail pending', async () => {
  const r = await team();
  const sent = await r.lead.send('lead', 'kept');
  for (let ticks = 0; ticks < 200; ticks += 7) {
    const stop = new AbortController();
    const inbox = r.lead.inbox({ signal: stop.signal });
    const reading = inbox.next().catch(() => {});
    for (let tick = 0; tick < ticks; tick++) await (tick % 50 === 49 ? new Promise(setImmediate) : undefined);
    stop.abort();
    await reading;
    await inbox.return();
    expect((await r.delivery(sent)).state).toBe('pending');
  }
});

test('under the explicit policy, only the ack of the agent delivers', async () => {
  const r = await team();
  const { self, memory } = await r.agent('luna', undefined, {
    ack: explicit(),
    limits: { settleMs: 60_000 },
  });
  const sent = await r.lead.send('luna', 'confirm this');
  await expect.poll(() => memory.conversation).toHaveLength(2);
  expect((await r.delivery(sent)).state).toBe('offered');
  await fails(r.lead.ack(sent.id), 'not-found', /not sent to lead/);
  await self.ack(sent.id);
  await sent.delivered();
});

test('mail whose wake was dropped is found by the backstop', async () => {
  const r = await team();
  const { memory } = await r.agent('luna');
  const waiting = next(r.lead);
  const sender = await (await r.open()).self();
  // While the names point at no process, a send notifications nobody.
  await r.sql(`update members set host = 'x' || host`);
  const sent = await sender.send(['luna', 'lead'], 'unannounced');
  await r.sql('update members set host = substr(host, 2)');
  await sent.delivered();
  expect((await waiting).text).toBe('unannounced');
  expect(memory.heard).toContain('unannounced');
});
