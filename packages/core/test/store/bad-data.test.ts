import { sql } from 'kysely';
import { expect, test, vi } from 'vitest';
import { HcomError } from '../../src/errors.ts';
import { isOutage, storeError } from '../../src/store/store-error.ts';
import { collect, fails, next } from './support.ts';
import { teamWithStore } from './with-store.ts';

const coded = (code) => Object.assign(new Error('It failed'), { code });

test.for([
  ...['SQLITE_BUSY', 'SQLITE_FULL', 'SQLITE_IOERR_WRITE', 'SQLITE_READONLY', 'ENOSPC', 'ECONNREFUSED'].map(
    coded,
  ),
  ...['08006', '25006', '40P01', '42501', '53100', '55P03', '57P01'].map(coded),
  new Error('Connection terminated unexpectedly'),
  new Error('Query read timeout'),
  new HcomError('store', 'The store was deleted.'),
])('$code $message is an outage', (error) => {
  expect(isOutage(storeError(error, 'postgres://db/team'))).toBe(true);
});

test.for(
  Object.entries({
    'a duplicate key': ({ db }) =>
      db.insertInto('members').values({ name: 'lead', status: 'idle' }).execute(),
    'a missing value': ({ db }) => db.insertInto('members').values({ name: 'luna' }).execute(),
    'a value of the wrong type': ({ db }) => sql`update events set id = 'one'`.execute(db),
    'bad SQL': ({ db }) => sql`select nothing from members`.execute(db),
    'a missing row': ({ db }) => db.selectFrom('commands').selectAll().executeTakeFirstOrThrow(),
    'a TypeError': async (tx) => tx.connection.timeout,
    'a SyntaxError': async () => JSON.parse('connect'),
    'a refusal': () => Promise.reject(new HcomError('conflict', 'No.')),
  }),
)('a job that fails with %s is not repeated', async ([, job]) => {
  const { store } = await teamWithStore();
  const error = await store.until(() => store.write(job)).catch((error) => error);
  expect(error).toBeInstanceOf(HcomError);
  expect(isOutage(error)).toBe(false);

  const doomed = vi.fn(job);
  await store.eventually(doomed);
  // This job's retry is scheduled later than a retry of the first would have been.
  const delayed = vi.fn().mockRejectedValueOnce(coded('ECONNRESET'));
  await store.eventually(delayed);
  await expect.poll(() => delayed.mock.calls).toHaveLength(2);
  expect(doomed).toHaveBeenCalledTimes(1);
});

test('a malformed event is logged and skipped', async () => {
  const r = await teamWithStore();
  const stream = r.bus.events();
  const rows = [
    ['status', '{"secret'],
    ['status', 'null'],
    ['status', '{"status":"asleep"}'],
    ['message', '{"messageId":1}'],
    ['constructor', '{}'],
  ];
  for (const [type, data] of rows)
    await r.sql(
      `insert into events (at, type, member, data, message_id) values (${Date.now()}, '${type}', 'lead', '${data}', 1)`,
    );
  const { id } = await r.lead.send('user', 'after');
  const message = { type: 'message', text: 'after' };
  for await (const event of stream) if (event.text === 'after') break;
  const all = [{ type: 'status', status: 'idle' }, message];
  expect(await collect(r.bus.events({ after: 0, follow: false }))).toMatchObject(all);
  expect(await r.bus.recent(9)).toMatchObject(all);
  expect((await r.bus.trace(id)).events).toMatchObject([message]);
  expect(r.logged()).toContain('reading events: Row 2 is malformed');
  expect(r.logged()).not.toContain('secret');
});

test('a malformed subscription is logged and skipped, and holds up no mail or other subscription', async () => {
  const r = await teamWithStore();
  for (const [member, filter] of [
    ['lead', '{'],
    ['lead', '{"types":5}'],
    ['nobody', '{}'],
  ])
    await r.sql(`insert into subscriptions (member, filter, once) values ('${member}', '${filter}', 0)`);
  const good = await r.lead.subscribe({ statuses: ['busy'] });
  await r.agent('luna');
  await (await r.lead.send('luna', 'hi')).delivered();
  expect((await next(r.lead)).text).toBe(`Subscription ${good.id}: luna is busy`);
  expect(await r.lead.subscriptions()).toEqual([good]);
  for (const id of [1, 2, 3]) expect(r.logged()).toContain(`reading subscriptions: Row ${id} is malformed`);
  await r.lead.unsubscribe(1);
  await fails(r.lead.unsubscribe(1), 'not-found');
});

test("a host's write that can never succeed is logged and dropped, and the writes around it go on", async () => {
  const r = await teamWithStore();
  const { host } = await r.agent('luna');
  if (r.lab.env.HCOM_GROK_URL) await r.sql("alter table events add check (data not like '%cursed%')");
  else
    await r.sql(
      "create trigger refuse before insert on events when new.data like '%cursed%' begin select raise(abort, 'no'); end",
    );
  const call = (name) => ({ type: 'tool-call', id: name, name, input: {} });
  const result = (id) => ({ type: 'tool-result', id, text: '', isError: false });
  host.emit(...['before', 'cursed', 'after'].flatMap((name) => [call(name), result(name)]));
  await (await r.lead.send('luna', 'hi')).delivered();
  expect((await r.bus.recent(9, { types: ['tool'] })).map(({ name }) => name)).toEqual(['before', 'after']);
  expect(r.logged()).toContain('writing about luna, so that write was dropped');
});
