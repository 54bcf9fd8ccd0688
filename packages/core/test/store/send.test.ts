import { MAX_BODY_BYTES } from 'hcom-grok';
import { expect, test } from 'vitest';
import { collect, drain, fails, next, team, texts } from './support.ts';

test('a message keeps its sender, intent, thread and reply-to, and a reply stays in the thread', async () => {
  const r = await team();
  const nova = await r.bus.join('nova');
  const sent = await r.lead.send('@Nova', 'Review this', { intent: 'request', thread: 'auth' });
  expect(sent.to).toEqual(['nova']);
  expect(await next(nova)).toMatchObject({
    id: sent.id,
    from: 'lead',
    text: 'Review this',
    intent: 'request',
    thread: 'auth',
    replyTo: null,
    at: expect.any(Number),
  });
  await sent.delivered();
  await nova.send('lead', 'Fine', { replyTo: sent.id });
  expect(await next(r.lead)).toMatchObject({ intent: 'inform', thread: 'auth', replyTo: sent.id });
});

test('every body arrives byte for byte', async () => {
  const r = await team();
  const bodies = [
    'a\0b',
    '\ufeffBOM',
    '\t x\r\n',
    "'); drop table messages; --",
    '\\x00 $1 ?',
    '漢字🙂',
    '\uffff',
  ];
  bodies.push('x'.repeat(MAX_BODY_BYTES));
  for (const body of bodies) await r.lead.send('lead', body);
  expect(await texts(r.lead)).toEqual(bodies);
  expect((await r.bus.recent(20, { types: ['message'] })).map(({ text }) => text)).toEqual(bodies);
});

test('bad input is refused, and nothing is stored', async () => {
  const r = await team();
  await r.bus.join('luna');
  await fails(r.lead.send(['luna', 'lnua'], 'hi'), 'not-found', /Did you mean "luna"/);
  await fails(r.lead.send('lu\0na', 'hi'), 'not-found');
  await fails(r.lead.send([], 'hi'), 'invalid', /no recipient/);
  await fails(r.lead.send('hcom', 'hi'), 'invalid');
  await fails(r.lead.send('luna', ' \n'), 'invalid', /empty/);
  await fails(r.lead.send('luna', 'x'.repeat(MAX_BODY_BYTES + 1)), 'invalid', /1 MiB/);
  await fails(r.lead.send('luna', 'half \ud83d'), 'invalid', /surrogate/);
  await fails(r.lead.send('luna', 'hi', { intent: 'shout' }), 'invalid', /intent/);
  await fails(r.lead.send('luna', 'hi', { thread: 'a\0' }), 'invalid', /thread/);
  await fails(r.lead.send('luna', 'hi', { replyTo: 2 ** 40 }), 'not-found', /no message/);
  await fails(r.bus.trace(2 ** 40), 'not-found');
  expect(await r.bus.recent(5, { types: ['message'] })).toEqual([]);
});

test('a tag reaches its group once each, and @all everyone who runs, but never the sender', async () => {
  const r = await team();
  const [a] = await Promise.all(['a', 'b'].map((name) => r.bus.join(name, { tag: 'Crew' })));
  await r.agent('luna', undefined, { tag: 'crew' });
  await (await r.agent('gone', undefined, { tag: 'crew' })).handle.stop();
  expect((await a.send(['crew', 'b'], 'hi')).to).toEqual(['b', 'luna']);
  expect((await a.send('@all', 'hi')).to).toEqual(['b', 'lead', 'luna']);
  const solo = await r.bus.join('solo', { tag: 'alone' });
  await fails(solo.send('alone', 'hi'), 'not-found', /Nobody else/);
});

test('a word cannot be both a name and a tag', async () => {
  const r = await team();
  await r.bus.join('a', { tag: 'crew' });
  await fails(r.bus.join('crew'), 'conflict', /both a name and a tag/);
  await fails(r.bus.as('crew'), 'conflict', /both a name and a tag/);
  await fails(r.bus.join('b', { tag: 'lead' }), 'conflict', /both a name and a tag/);
});

test('each recipient has a state of its own', async () => {
  const r = await team();
  const [a] = await Promise.all(['a', 'b'].map((name) => r.bus.join(name)));
  const sent = await r.lead.send(['a', 'b'], 'hi');
  await drain(a);
  expect((await r.bus.trace(sent.id)).deliveries).toMatchObject([
    { to: 'a', state: 'delivered', route: 'inbox', attempts: 1 },
    { to: 'b', state: 'pending', attempts: 0, reason: 'b has not read its inbox' },
  ]);
  await expect(sent.delivered({ signal: AbortSignal.timeout(20) })).rejects.toMatchObject({
    name: 'TimeoutError',
  });
});

test('a key makes a resend the same message, for that sender alone', async () => {
  const r = await team();
  const nova = await r.bus.join('nova');
  const send = () => r.lead.send('nova', 'once', { key: 'k' });
  const [first, second] = await Promise.all([send(), send()]);
  expect([second.id, (await send()).id]).toEqual([first.id, first.id]);
  await fails(r.lead.send('nova', 'other text', { key: 'k' }), 'conflict', /key/);
  await fails(r.lead.send('user', 'once', { key: 'k' }), 'conflict', /key/);
  expect((await nova.send('lead', 'once', { key: 'k' })).id).not.toBe(first.id);
  expect(await texts(nova)).toEqual(['once']);
});

test('mail to a stopped agent waits, says why, and arrives once on resume', async () => {
  const r = await team();
  const { handle, tool } = await r.agent('luna');
  await handle.stop();
  const sent = await r.lead.send('luna', 'for later');
  expect(await r.delivery(sent)).toMatchObject({
    state: 'pending',
    reason: expect.stringMatching(/stopped/),
  });
  expect(await r.bus.member('luna')).toMatchObject({ status: 'stopped', pending: 1 });
  await r.bus.resume('luna');
  await sent.delivered();
  expect(tool.agent('luna').heard.split('for later')).toHaveLength(2);
});

test('an ack wakes nobody, and is delivered with the next mail', async () => {
  const r = await team();
  const { handle, memory } = await r.agent('luna');
  const ack = await r.lead.send('luna', 'thanks', { intent: 'ack' });
  await handle.idle();
  expect((await r.delivery(ack)).reason).toMatch(/wakes nobody/);
  await (await r.lead.send('luna', 'more work')).delivered();
  expect(memory.offers).toMatchObject([{ text: expect.stringMatching(/thanks.*more work/s) }]);
});

test('concurrent sends keep their order, and one that is refused spoils no other', async () => {
  const r = await team();
  const results = await Promise.allSettled(
    Array.from({ length: 700 }, (_, n) => r.lead.send(n === 9 ? 'nobody' : 'user', `m${n}`)),
  );
  expect(results.flatMap(({ status }, n) => (status === 'rejected' ? n : []))).toEqual([9]);
  const logged = await collect(r.bus.events({ after: 0, follow: false, types: ['message'] }));
  expect(logged.map(({ messageId, text }) => [messageId, text])).toEqual(
    results.flatMap(({ value }, n) => (value ? [[value.id, `m${n}`]] : [])),
  );
  // One commit has one time, and holds up to 128 messages.
  expect(new Set(logged.map(({ at }) => at)).size).toBeLessThanOrEqual(6);
});

test('closing waits for sends under way, and later calls say that the bus is closed', async () => {
  const r = await team();
  const bus = await r.open();
  const me = await bus.self();
  const sending = me.send('lead', 'last words');
  await bus.close();
  await sending;
  await fails(me.send('lead', 'too late'), 'closed');
  expect(await texts(r.lead)).toEqual(['last words']);
});
