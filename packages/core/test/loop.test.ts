import fc from 'fast-check';
import { explicit, firstOf, onHandoff, onReceipt, overChannel, pointersBy } from 'hcom-grok';
import { mailIn } from 'hcom-grok/testing';
import { describe, expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../src/delivery/clock.ts';
import { parts } from '../src/mail/parts.ts';
import { settle, simulate } from './simulation.ts';

const SENTINEL = { composer: 'wake', 'stop-hook': 'stop-hook' };

const FAULTS = {
  send: (world, n) => world.send(`sender${n % 3}`, `message ${world.rows.length}`),
  answer: (world) => world.answer(),
  fail: (world, n) => world.answer(n % 2 ? '400 malformed' : '429 rate limit'),
  interrupt: (world) => world.agent.interrupt(),
  drop: (world) => world.agent.drop++,
  dialog: (world, n) => world.agent.block(n % 2 ? 'a dialog is open' : undefined),
  outage: (world, n) => Object.assign(world, { storeDown: n % 2 === 1 }),
  crash: (world) => world.crash(),
  wait: (world, n) => world.pass(n * 700),
};
const histories = fc.array(fc.tuple(fc.constantFrom('send', 'send', ...Object.keys(FAULTS)), fc.nat(9)), {
  minLength: 5,
  maxLength: 40,
});

async function endure(history, ack, channels) {
  const world = await simulate({ ack, channels, limits: { attempts: 1000, backoffMs: 1, outageMs: 10_000 } });
  for (const [fault, n] of history) {
    await FAULTS[fault](world, n);
    await settle();
    const answered = world.agent.conversation.slice(
      0,
      world.agent.conversation.findLastIndex(({ role }) => role === 'output') + 1,
    );
    const proven = mailIn(answered.map(({ text }) => text).join('\n')).map(({ id }) => id);
    if (ack.name === 'onReceipt')
      for (const { id, state } of world.rows) if (state === 'delivered') expect(proven).toContain(id);
  }
  world.storeDown = false;
  world.agent.block(undefined);
  for (let round = 0; round < 100 && world.states().some((state) => state !== 'delivered'); round++) {
    await world.pass(11_000);
    await world.answer();
    await world.answer();
  }
  expect(world.states().filter((state) => state !== 'delivered')).toEqual([]);
  for (const sender of ['sender0', 'sender1', 'sender2']) {
    const of = (mail) => mail.filter(({ from }) => from === sender).map(({ id }) => id);
    expect(of(world.heard()), 'each message arrives once, in order').toEqual(of(world.rows));
  }
}

describe('under random faults', () => {
  const check = (ack, channels) =>
    fc.assert(
      fc.asyncProperty(histories, (history) => endure(history, ack, channels)),
      { seed: 20270102, numRuns: 400, endOnFailure: ack.name !== 'onReceipt' },
    );

  test('every message arrives once, in its sender’s order, and none is acknowledged without proof', () =>
    check(onReceipt()));

  test('the same holds with a wake and a stop hook', () => check(onReceipt(), SENTINEL));

  test('the same check finds the losses of onHandoff', () =>
    expect(check(onHandoff())).rejects.toMatchObject({
      cause: { message: expect.stringMatching(/^each message arrives once/) },
    }));
});

test('a turn that outlasts every timeout gets one copy', async () => {
  const world = await simulate();
  await world.send('lead', 'slow');
  await world.pass(3_600_000);
  expect([world.agent.offers.length, world.states()]).toEqual([1, ['offered']]);
  await world.answer();
  expect(world.states()).toEqual(['delivered']);
});

test('mail that comes after a batch was read is not acknowledged with it', async () => {
  const world = await simulate({ strategy: overChannel('prompt') });
  await world.send('lead', 'first');
  await world.send('lead', 'second');
  expect(world.reason).toBe('the agent is in a turn');
  world.agent.block('a dialog is open');
  await world.answer();
  expect(world.states()).toEqual(['delivered', 'pending']);
});

test('offers that vanish are bounded, then parked, and hold back only their own sender', async () => {
  const world = await simulate();
  world.agent.drop = DEFAULT_LIMITS.attempts;
  await world.send('lead', 'vanishes');
  await world.pass(600_000);
  await world.send('lead', 'behind it');
  await world.send('other', 'unrelated');
  await world.answer();
  expect(world.states()).toEqual(['parked', 'pending', 'delivered']);
  expect(world.rows[0].attempts).toBe(DEFAULT_LIMITS.attempts);
});

test('after an interrupt, mail waits for five seconds without a key', async () => {
  const world = await simulate();
  world.agent.prompt('own work');
  await world.agent.interrupt();
  await world.send('lead', 'held');
  await world.pass(4000);
  world.loop.keyPressed();
  await world.pass(4999);
  expect(world.agent.offers).toEqual([]);
  await world.pass(1);
  expect(world.agent.offers).toHaveLength(1);
});

test('explicit waits for the recipient, and nudges it with no second copy', async () => {
  const world = await simulate({ ack: explicit() });
  await world.send('lead', 'sign for this');
  await world.answer();
  await world.pass(2000);
  expect(world.agent.offers[1].text).toContain('hcom-grok ack');
  expect([world.heard().length, world.states()]).toEqual([1, ['offered']]);
});

test('a closing tag without the exact text is no receipt', async () => {
  const world = await simulate();
  world.agent.drop = 1;
  await world.send('lead', 'the whole text');
  world.agent.prompt(world.agent.offers[0].text.replace('whole', 'cut'));
  await world.answer();
  expect(world.states()).toEqual(['offered']);
});

test('old output in a record that is read again answers nothing', async () => {
  const world = await simulate();
  await world.send('lead', 'unanswered');
  world.host.replay(
    { type: 'compaction' },
    { type: 'output', text: '' },
    { type: 'input', text: world.agent.offers[0].text },
  );
  await settle();
  expect(world.states()).toEqual(['offered']);
});

test('a body that no route carries is parked, and a strategy that throws loses nothing', async () => {
  const small = await simulate({ strategy: firstOf('small', [overChannel('prompt', { limit: 10 })]) });
  await small.send('lead', 'too large');
  expect(small.states()).toEqual(['parked']);

  const broken = await simulate({ strategy: { name: 'broken', channels: [], next: () => JSON.parse('{') } });
  await broken.send('lead', 'kept');
  expect([broken.states(), broken.reason]).toEqual([['pending'], expect.stringContaining('JSON')]);
});

test('the rest of a half-read message is not overtaken by its sender', async () => {
  const world = await simulate();
  world.agent.drop = 1;
  await world.send('lead', 'a long line\n'.repeat(2000));
  await world.send('lead', 'later');
  world.host.emit({ type: 'tool-result', text: parts(world.rows[0])[0] });
  await world.pass(DEFAULT_LIMITS.startMs + DEFAULT_LIMITS.backoffMs);
  expect(world.agent.offers.at(-1).text).toContain('hcom-grok read 1 --part 2');
  expect(world.heard()).toEqual([]);
});

test('a part that a script printed as JSON is a receipt', async () => {
  const world = await simulate({ strategy: pointersBy(overChannel('prompt')) });
  await world.send('lead', 'two "lines"\nof\\text');
  world.host.emit({ type: 'tool-result', text: JSON.stringify({ output: parts(world.rows[0])[0] }) });
  await world.answer();
  expect(world.states()).toEqual(['delivered']);
});

test("its sender's next message waits until the model has answered the last part", async () => {
  const world = await simulate({ strategy: pointersBy(overChannel('steer')) });
  world.agent.prompt('work');
  await world.send('lead', 'first');
  world.host.emit({ type: 'tool-result', text: parts(world.rows[0])[0] });
  await world.send('lead', 'second');
  expect(world.states()).toEqual(['offered', 'pending']);
  await world.answer();
  expect(world.states()).toEqual(['delivered', 'offered']);
});

test('mail that a compaction removed before any answer is offered again', async () => {
  const world = await simulate();
  await world.send('lead', 'summarised away');
  world.host.emit({ type: 'compaction' });
  await world.answer();
  expect(world.states()).toEqual(['offered']);
  await world.pass(2000);
  expect(world.agent.offers.map(({ text }) => text.includes('summarised away'))).toEqual([true, true]);
});

describe('a finite window', () => {
  const sizes = ({ agent }) => agent.offers.map(({ text }) => Buffer.byteLength(text));
  async function withRoom(used) {
    const world = await simulate();
    world.host.emit({ type: 'context', used, window: 100_000 });
    return world;
  }

  test('a batch fits its room, and no more is offered until the model has answered', async () => {
    const world = await withRoom(40_000);
    world.agent.block('a dialog is open');
    for (let n = 0; n < 40; n++) await world.send('lead', 'x'.repeat(4000));
    world.agent.block(undefined);
    await world.pass(60_000);
    expect(sizes(world)).toEqual([expect.toSatisfy((bytes) => bytes > 50_000 && bytes <= 60_000)]);
    for (let round = 0; round < 10; round++) await world.answer();
    expect(world.heard().map(({ id }) => id)).toEqual(world.rows.map(({ id }) => id));
  });

  test.each([
    [0, 'x'.repeat(100)],
    [70_000, 'hcom-grok read 1'],
  ])('with %i tokens in use, a large body goes as %.20s', async (used, text) => {
    const world = await withRoom(used);
    await world.send('lead', 'x'.repeat(100_000));
    expect(world.agent.offers[0].text).toContain(text);
  });

  test('a long message is not parked while the model is getting through it', async () => {
    const world = await withRoom(70_000);
    await world.send('lead', 'a long line\n'.repeat(10_000));
    for (const part of parts(world.rows[0])) {
      world.host.emit({ type: 'tool-result', text: part });
      await world.answer();
      await world.pass(2000);
    }
    expect(world.agent.offers.length).toBeGreaterThan(DEFAULT_LIMITS.attempts);
    expect(world.states()).toEqual(['delivered']);
  });
});

test('an outage of hours is waited out with slow retries of one message, and the user is told once', async () => {
  const world = await simulate();
  await world.send('lead', 'first');
  await world.answer('429 rate limit');
  await world.send('other', 'second');
  for (let minute = 0; minute < 180; minute++) {
    await world.pass(60_000);
    await world.answer('429 rate limit');
    expect(world.states()).not.toContain('parked');
  }
  expect(world.agent.offers.length).toBeLessThan(50);
  expect([world.reason, world.notices]).toEqual([expect.stringContaining('429 rate limit'), [world.reason]]);
  for (let round = 0; round < 3; round++)
    await world.pass(DEFAULT_LIMITS.outageMs).then(() => world.answer());
  expect([world.states(), world.heard().length, world.reason]).toEqual([
    ['delivered', 'delivered'],
    2,
    undefined,
  ]);
});

test('it is always the oldest message that tests the API in an outage', async () => {
  const world = await simulate({ limits: { backoffMs: 50, outageMs: 400 } });
  await world.send('lead', 'first');
  await world.answer('429 rate limit');
  await world.send('lead', 'second');
  for (let step = 0; step < 300; step++) await world.pass(100).then(() => world.answer('429 rate limit'));
  expect(world.heard().map(({ body }) => body)).toEqual(['first']);
});

test('a request that the API will never take is parked', async () => {
  const world = await simulate();
  await world.send('lead', 'doomed');
  for (let round = 0; round < DEFAULT_LIMITS.attempts; round++)
    await world.answer('400 malformed').then(() => world.pass(10_000));
  expect([world.states(), world.notices]).toEqual([['parked'], []]);
});

test('only the front of a backlog is held in memory, and a parked sender does not hide the rest', async () => {
  const world = await simulate();
  world.agent.block('a dialog is open');
  for (let n = 0; n < 2000; n++) await world.send('lead', `message ${n}`);
  expect(world.loaded).toBeLessThan(600);
  world.rows[0].state = 'parked';
  await world.send('other', 'far behind');
  world.loop.notice('states');
  world.agent.block(undefined);
  await settle();
  expect(world.heard().map(({ body }) => body)).toEqual(['far behind']);
});

test('mail at a stop hook is the sole cause of what follows, and no cause of what came before', async () => {
  const world = await simulate({ channels: SENTINEL });
  await world.send('lead', 'first', { intent: 'request' });
  await world.answer();
  await world.send('other', 'second', { intent: 'request' });
  await world.answer();
  await world.answer();
  expect(world.agent.wakes).toEqual(['composer']);
  expect(world.finished.map(({ soleCause }) => soleCause)).toEqual([undefined, 1, 2]);
});
