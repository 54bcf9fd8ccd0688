import * as v from 'valibot';
import { expect, test } from 'vitest';
import { drain, fails, gate, never, next, team, texts } from './support.ts';

test('an ask gets the reply to its own message, which then is not mail too', async () => {
  const r = await team();
  const nova = await r.bus.join('nova');
  const asks = Promise.all([r.lead.ask('nova', 'one?'), r.lead.ask('nova', 'two?')]);
  const [one, two] = [await next(nova), await next(nova)];
  await nova.send('lead', 'which one?');
  await nova.send('lead', 'second', { replyTo: two.id });
  await nova.send('lead', 'first', { replyTo: one.id });
  expect((await asks).map(({ text }) => text)).toEqual(['first', 'second']);
  expect(await texts(r.lead)).toEqual(['which one?']);
  expect((await r.bus.member('lead')).pending).toBe(0);
});

test('a send to someone with one open request is its reply, but an ack is not', async () => {
  const r = await team();
  await r.agent('luna', async (_, self) => {
    await self.send('lead', 'on it', { intent: 'ack' });
    await self.send('lead', 'the answer');
    return 'chat that nobody sees';
  });
  const reply = await r.lead.ask('luna', 'Well?', { thread: 't' });
  expect(reply).toMatchObject({
    text: 'the answer',
    automatic: false,
    thread: 't',
    replyTo: expect.any(Number),
  });
  expect(await texts(r.lead)).toEqual(['on it']);
});

test('a send does not answer a request that its sender has yet to see', async () => {
  const r = await team();
  const nova = await r.bus.join('nova');
  await r.lead.send('nova', 'Well?', { intent: 'request' });
  await nova.send('lead', 'unrelated');
  expect((await next(r.lead)).replyTo).toBeNull();
});

test('the final text answers the request of another agent, and is never a request itself', async () => {
  const r = await team();
  const luna = await r.agent('luna', () => 'four');
  const nova = await r.agent('nova');
  const sent = await nova.self.send('luna', '2+2?', { intent: 'request' });
  await expect.poll(() => nova.memory.heard).toContain(`intent=inform reply-to=${sent.id} automatic`);
  await Promise.all([luna.handle.idle(), nova.handle.idle()]);
  expect(await r.bus.recent(9, { types: ['message'] })).toHaveLength(2);
});

test('a turn that a person joined gives no automatic reply, but a reminder', async () => {
  const r = await team();
  await r.agent('luna', async (input, self, memory) => {
    if (input.includes('Well?')) memory.prompt('and my own question');
    if (input.includes('still waits')) await self.send('lead', 'sorry, here');
    return 'meant for the person';
  });
  expect(await r.lead.ask('luna', 'Well?')).toMatchObject({ text: 'sorry, here', automatic: false });
});

test('an agent that stays silent is reminded once, and then the request fails', async () => {
  const r = await team();
  const { memory } = await r.agent('luna', () => '');
  await fails(r.lead.ask('luna', 'Well?'), 'unanswered', /even when reminded/);
  expect(memory.heard.split('still waits')).toHaveLength(2);

  const sent = await r.lead.send('luna', 'And now?', { intent: 'request' });
  expect(await next(r.lead)).toMatchObject({
    from: 'hcom',
    replyTo: sent.id,
    text: expect.stringMatching(/did not answer/),
  });
});

test('an agent that awaits a request of its own is given time', async () => {
  const r = await team();
  const expert = await r.bus.join('expert');
  const { handle, memory } = await r.agent('luna', async (input, self) => {
    if (input.includes('Well?')) await self.send('expert', 'Help?', { intent: 'request' });
    else await self.send('lead', 'The expert says 42');
    return 'I have asked the expert.';
  });
  const asking = r.lead.ask('luna', 'Well?');
  await next(expert);
  await handle.idle();
  await expert.send('luna', '42');
  expect((await asking).text).toBe('The expert says 42');
  expect(memory.heard).not.toContain('still waits');
});

test('an agent that awaits background work is given time', async () => {
  const r = await team();
  const { self, host, handle, memory } = await r.agent('luna', never);
  const asking = r.lead.ask('luna', 'Build it');
  await expect.poll(() => memory.heard).toContain('Build it');
  host.emit(
    { type: 'output', text: 'Started the build.' },
    { type: 'turn-end', outcome: 'done', backgroundWork: true },
  );
  await handle.idle();
  await self.send('lead', 'Built.');
  expect((await asking).text).toBe('Built.');
  expect(await r.bus.recent(9, { types: ['message'] })).toHaveLength(2);
});

test('an ask rejects when the turn fails, is interrupted, or the agent stops', async () => {
  const r = await team();
  await r.agent('broken', () => Promise.reject(new Error('400 malformed')));
  await fails(r.lead.ask('broken', 'Well?'), 'unanswered', /turn failed.*malformed/);

  for (const [end, code] of [
    ['interrupt', 'unanswered'],
    ['stop', 'stopped'],
  ]) {
    const { handle, memory } = await r.agent(end, never);
    const rejected = fails(r.lead.ask(end, 'Well?'), code);
    await expect.poll(() => memory.heard).toContain('Well?');
    await handle[end]();
    await rejected;
  }
  await fails(r.lead.ask('stop', 'Again?'), 'stopped', /resume/);
  await fails(r.lead.ask('lead', 'Me?'), 'invalid');
  await fails(r.lead.ask('borken', 'Well?'), 'not-found', /broken/);
});

test('an ask rejects when its request is parked', async () => {
  const r = await team();
  (await r.agent('luna')).memory.drop = Infinity;
  await fails(r.lead.ask('luna', 'Well?'), 'unanswered', /parked/);
});

test('an ask rejects on its signal, and a late reply is ordinary mail', async () => {
  const r = await team();
  const nova = await r.bus.join('nova');
  const stop = new AbortController();
  const asking = r.lead.ask('nova', 'Well?', { signal: stop.signal });
  const request = await next(nova);
  stop.abort(new Error('enough'));
  await expect(asking).rejects.toThrow('enough');
  await nova.send('lead', 'late', { replyTo: request.id });
  expect(await drain(r.lead)).toMatchObject([{ text: 'late', replyTo: request.id }]);
});

test('a schema types the answer, and a wrong one goes back a bounded number of times', async () => {
  const r = await team();
  const schema = v.object({ count: v.number() });
  const answers = ['three', '{"count":"3"}', 'Here:\n```json\n{"count":3}\n```'];
  const { memory } = await r.agent('luna', () => answers.shift() ?? 'no');
  expect((await r.lead.ask('luna', 'How many?', { schema })).value).toEqual({ count: 3 });
  expect(memory.heard).toMatch(/JSON Schema.*"count".*not JSON.*count: Invalid type/s);

  await fails(r.lead.ask('luna', 'Again?', { schema, corrections: 1 }), 'unanswered', /does not fit/);
  expect(memory.offers).toHaveLength(5);
  await fails(r.lead.ask('luna', 'Again?', { schema, corrections: Number.NaN }), 'invalid');
});

test.each([2, 3])('of %i members who ask each other in a ring, the last fails at once', async (size) => {
  const r = await team();
  const ring = await Promise.all(Array.from({ length: size }, (_, n) => r.bus.join(`m${n}`)));
  const asks = [];
  for (let n = 1; n < size; n++) {
    asks.push(ring[n - 1].ask(`m${n}`, 'Well?'));
    await next(ring[n]);
  }
  await fails(ring.at(-1).ask('m0', 'And you?'), 'conflict', /would block/);
  for (let n = 1; n < size; n++) await ring[n].send(`m${n - 1}`, 'Yes');
  expect(await Promise.all(asks)).toMatchObject(asks.map(() => ({ text: 'Yes' })));
});

test('an agent can approve for nobody, and speaks only as itself', async () => {
  const r = await team();
  const verdict = gate();
  const luna = await r.agent('luna', async (_input, _self, memory) => {
    verdict.open(await memory.launch.host.permit({ title: 'rm -r build' }));
  });
  const nova = await r.agent('nova');
  await r.lead.send('luna', 'Clean up');
  await expect.poll(async () => (await r.bus.member('luna')).reason).toMatch(/rm -r build/);
  for (const { inside } of [luna, nova]) {
    await fails((await inside.agent('luna')).approve(), 'forbidden');
    await fails(inside.as('lead'), 'forbidden');
    await fails(inside.join('other'), 'forbidden');
  }
  expect(await (await (await r.open()).agent('luna')).approve()).toEqual({ title: 'rm -r build' });
  expect(await verdict.opened).toBe(true);
});

test('an agent is read, interrupted and killed through its host', async () => {
  const r = await team();
  await r.agent('luna', never, { tag: 'crew' });
  const other = await r.open();
  const luna = await other.agent('luna');
  await r.lead.send('luna', 'Work');
  await expect.poll(async () => (await luna.info()).status).toBe('busy');
  await fails(luna.screen(), 'conflict', /headless/);
  await luna.interrupt();
  await expect.poll(() => other.recent(1, { types: ['turn'] })).toMatchObject([{ outcome: 'interrupted' }]);
  expect(await other.kill('crew')).toEqual(['luna']);
  expect((await luna.info()).status).toBe('stopped');
});
