import { expect, test, vi } from 'vitest';
import { collect, next, texts } from './support.ts';
import { teamWithStore } from './with-store.ts';

const LOST = { type: 'status', status: 'stopped', reason: 'its host ended without notice' };

/** A team with an agent, luna, in another process, which `kill` ends. */
async function withFarAgent() {
  const r = await teamWithStore();
  const host = r.run(`await bus.launch(memoryTool(), { name: 'luna', headless: true }); say();`);
  await host.said();
  const kill = async () => {
    await host.kill();
    // On PostgreSQL its lease would hold for 12 seconds more.
    if (r.lab.env.HCOM_GROK_URL)
      await r.sql("delete from leases where host in (select host from members where name = 'luna')");
  };
  const statuses = (bus = r.bus) =>
    collect(bus.events({ after: 0, follow: false, types: ['status'], members: ['luna'] }));
  return { ...r, kill, statuses };
}

test("a follower hears that a killed host's agent stopped", async () => {
  const r = await withFarAgent();
  const stream = r.bus.events({ after: 0, members: ['luna'] });
  await stream.next();
  await r.kill();
  for await (const event of stream) {
    if (event.status !== 'stopped') continue;
    expect(event).toMatchObject(LOST);
    break;
  }
  expect(await r.bus.member('luna')).toMatchObject({ status: 'stopped', reason: LOST.reason });
});

test('the recent events have it too', async () => {
  const r = await withFarAgent();
  await r.kill();
  expect(await r.bus.recent(1, { members: ['luna'] })).toMatchObject([LOST]);
});

test('a subscriber hears of it while nobody follows the log', async () => {
  const r = await withFarAgent();
  const { id } = await r.lead.subscribe({ statuses: ['stopped'] });
  await r.kill();
  expect((await next(r.lead)).text).toBe(`Subscription ${id}: luna is stopped: ${LOST.reason}`);
});

test('it is published once, however many notice it', async () => {
  const r = await withFarAgent();
  await r.lead.subscribe({ statuses: ['stopped'] });
  await r.kill();
  const buses = await Promise.all([r.open(), r.open(), r.open()]);
  for (const log of await Promise.all(buses.map(r.statuses)))
    expect(log).toMatchObject([{ status: 'starting' }, { status: 'idle' }, LOST]);
  await r.bus.join('luna');
  expect(await texts(r.lead)).toHaveLength(1);
});

test("it comes before a successor's first status", async () => {
  const r = await withFarAgent();
  await r.kill();
  await r.bus.join('luna');
  expect((await r.statuses()).slice(2)).toMatchObject([LOST, { status: 'idle' }]);
  expect((await r.bus.member('luna')).reason).toBe(null);
});

test('a store that cannot be written is still read', async () => {
  const r = await withFarAgent();
  await r.kill();
  if (r.lab.env.HCOM_GROK_URL) await r.sql("alter table events add check (type <> 'status') not valid");
  else await r.sql("create trigger refuse before insert on events begin select raise(abort, 'full'); end");
  expect(await r.statuses()).toMatchObject([{ status: 'starting' }, { status: 'idle' }]);
  expect(r.logged()).toContain('looking for lost hosts');
});

test('a host that was only cut off says that it is back, and keeps its agent as it was', async () => {
  const r = await teamWithStore();
  const { memory } = await r.agent('luna');
  memory.block('a dialog');
  await expect.poll(async () => (await r.bus.member('luna')).reason).toBe('a dialog');
  const statuses = async () =>
    (await r.sql("select data from events where member = 'luna' and type = 'status' order by id"))
      .slice(3)
      .map(({ data }) => JSON.parse(data));
  const stopAndReturn = [
    { status: 'stopped', reason: LOST.reason },
    { status: 'blocked', reason: 'a dialog' },
  ];

  vi.spyOn(r.store.backend, 'living').mockResolvedValue(new Set());
  await r.store.noteLostHosts();
  expect(await r.bus.member('luna')).toMatchObject({ status: 'blocked', reason: 'a dialog' });
  await expect.poll(statuses).toEqual(stopAndReturn);
  await r.store.noteLostHosts();
  await expect.poll(statuses).toEqual([...stopAndReturn, ...stopAndReturn]);
  memory.block(undefined);
  await (await r.lead.send('luna', 'hi')).delivered();
});
