import { waitForEvent } from 'hcom-grok';
import { expect, onTestFinished, test } from 'vitest';
import { proxyTo } from '../../../../test/support/network.ts';
import { createDatabase, startServer } from '../../../../test/support/postgres.ts';
import { fails, gate, next, team, texts } from './support.ts';

/** A team, and a far bus whose link to the server can be broken. */
async function split(options) {
  const links = [];
  onTestFinished(() => {
    for (const link of links) link.close();
  });
  const r = await team();
  const connect = async () => {
    const link = await proxyTo(r.lab.env.HCOM_GROK_URL, options);
    links.push(link);
    return { link, far: await r.open({ url: link.url }) };
  };
  return { ...r, ...(await connect()), connect };
}

/** Acts once, on the commit of the next transaction that holds this text. */
function atCommit(link, text, act) {
  let armed = false;
  link.trap((side, chunk) => {
    armed ||= side === 'client' && chunk.includes(text);
    if (!armed || side !== 'client' || !chunk.includes(';commit')) return 'pass';
    link.trap(undefined);
    return act();
  });
}

test('a send whose commit got no answer finds out what became of it', async () => {
  const { far, link, lead } = await split();
  const me = await far.self();
  atCommit(link, 'stored', () => 'swallow');
  const sent = await me.send('lead', 'stored');
  atCommit(link, 'never arrived', () => 'reset');
  await fails(me.send('lead', 'never arrived'), 'store', /Cannot use the store/);
  expect(await next(lead)).toMatchObject({ id: sent.id, text: 'stored' });
  expect(await texts(lead)).toEqual([]);
});

test('commits that stay in doubt through a partition are not made twice', async () => {
  const r = await split();
  const { host } = await r.agent('luna', undefined, { bus: r.far });
  const { link: second, far } = await r.connect();
  const me = await far.self();
  for (const [link, text] of [
    [r.link, 'inputTokens'],
    [second, 'in doubt'],
  ])
    atCommit(link, text, () => {
      queueMicrotask(link.cut);
      return 'swallow';
    });
  const usage = { inputTokens: 5, outputTokens: 7 };
  host.emit({ type: 'turn-start' }, { type: 'usage', usage }, { type: 'turn-end', outcome: 'done' });
  await expect.poll(() => r.bus.recent(9, { types: ['turn'] })).toHaveLength(1);
  await fails(me.send('lead', 'in doubt', { key: 'k' }), 'store', /may or may not/);
  r.link.heal();
  second.heal();

  await me.send('lead', 'in doubt', { key: 'k' });
  expect(await texts(r.lead)).toEqual(['in doubt']);
  await (await r.lead.send('luna', 'hi')).delivered();
  expect((await r.bus.member('luna')).usage).toEqual({ inputTokens: 5, outputTokens: 7 });
});

test('a client that is cut off with the writers’ lock neither keeps it nor hangs', async () => {
  const { far, link, lead } = await split();
  const me = await far.self();
  const cut = gate();
  atCommit(link, 'stuck', () => cut.open(link.cut()));
  const stuck = fails(me.send('lead', 'stuck'), 'store');
  await cut.opened;
  const queued = Array.from({ length: 50 }, () => fails(far.retry('lead'), 'store'));
  await lead.send('lead', 'gets through');
  await Promise.all([stuck, ...queued, fails(far.members(), 'store')]);
  await far.close();
  link.heal();
  expect(await texts(lead)).toEqual(['gets through']);
});

test('a client that stalls halfway through a statement loses the lock too', async () => {
  const { far, link, lead } = await split();
  const cut = gate();
  let chunks = 0;
  link.trap((_, chunk) => void (chunk.includes('xxxxxxxx') && ++chunks === 2 && cut.open(link.cut())));
  const stuck = fails((await far.self()).send('lead', 'x'.repeat(1e6)), 'store');
  await cut.opened;
  await lead.send('lead', 'gets through');
  await stuck;
  link.heal();
  expect(await texts(lead)).toEqual(['gets through']);
});

test('a host that returns keeps the names that nobody took, and loses the others', async () => {
  const r = await split();
  const [kept, lost] = await Promise.all(
    ['kept', 'lost'].map((name) => r.agent(name, undefined, { bus: r.far })),
  );
  const program = await r.far.join('program');
  await r.lead.send('program', 'held');
  const inbox = program.inbox();
  const { value: held } = await inbox.next();

  r.link.cut();
  await fails(r.bus.join('program'), 'conflict');
  await r.stopped('program');
  const waiting = await r.lead.send('kept', 'waited for you');
  const successor = await r.agent('lost');
  successor.memory.block('a dialog');
  const theirs = await r.lead.send('lost', 'for the successor');
  const heir = await r.bus.join('program');
  await heir.inbox().next();
  r.link.heal();

  await waiting.delivered();
  expect(kept.memory.heard.split('waited for you')).toHaveLength(2);
  await expect.poll(async () => (await r.bus.member('kept')).status).toBe('idle');
  await lost.handle.exited();
  expect(lost.memory.offers).toEqual([]);
  expect(await r.bus.member('lost')).toMatchObject({ status: 'blocked', pending: 1 });
  successor.memory.block(undefined);
  await theirs.delivered();

  await fails(held.ack(), 'conflict', /no longer owns/);
  await fails(inbox.next(), 'conflict', /no longer owns/);
  expect((await r.delivery(held)).state).toBe('offered');
});

test('a displaced agent that has no mail is stopped too, and so is one killed while cut off', async () => {
  const r = await split();
  const agents = await Promise.all(['luna', 'nova'].map((name) => r.agent(name, undefined, { bus: r.far })));
  r.link.cut();
  await r.bus.kill('nova');
  await r.bus.join('luna');
  r.link.heal();
  await Promise.all(agents.map(({ handle }) => handle.exited()));
  expect((await r.bus.member('luna')).status).toBe('idle');
});

test('an inbox, a stream and an ask outlast broken connections, and an unanswered claim', async () => {
  const { far, link, lead } = await split();
  const nova = await far.join('nova');
  const stream = far.events({ types: ['message'], members: ['lead'] });
  const asking = nova.ask('lead', 'Well?');
  await next(lead);
  const reading = next(nova);
  link.reset();
  await lead.send('nova', 'the reply');
  expect((await asking).text).toBe('the reply');
  atCommit(link, '"offered"', () => 'swallow');
  await lead.send('nova', 'mail');
  expect((await reading).text).toBe('mail');
  for (const text of ['the reply', 'mail']) expect((await stream.next()).value.text).toBe(text);
  await stream.return();
});

test('a crash of the server loses nothing, and frees no name however long it lasts', async () => {
  const server = await startServer();
  onTestFinished(server.close);
  const r = await team();
  const url = await createDatabase(server.url);
  const [a, b] = await Promise.all([r.open({ url }), r.open({ url })]);
  const me = await a.join('me');
  const owner = r.run(`await bus.join('nova'); say(); setInterval(() => {}, 1e6);`, { HCOM_GROK_URL: url });
  await owner.said();
  await me.send('me', 'before');
  owner.child.kill('SIGSTOP');
  await server.crash();
  await fails(
    me.send('me', 'during', { key: 'k' }),
    'store',
    /Cannot use the store at postgres:\/\/hcom@127/,
  );
  // The outage outlasts a lease.
  await new Promise((resolve) => setTimeout(resolve, 12_000));
  await server.start();

  await fails(b.join('nova'), 'conflict');
  await me.send('me', 'during', { key: 'k' });
  expect(await texts(me)).toEqual(['before', 'during']);
});

test('a far follower has all that a near sender does after its call, and none of its own past', async () => {
  const { far, lead } = await split({ delayMs: 40 });
  await (await far.self()).send('lead', 'before');
  const stream = far.events({ types: ['message'] });
  const waiting = waitForEvent(far, { types: ['message'] });
  await lead.send('user', 'at once');
  await far.members();
  await lead.send('user', 'later');
  expect([(await stream.next()).value.text, (await waiting).text]).toEqual(['at once', 'at once']);
});
