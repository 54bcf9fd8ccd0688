import { expect, test, vi } from 'vitest';
import { hasMailInProgress } from '../../src/bus/inbox.ts';
import { loadStates } from '../../src/store/deliveries.ts';
import { statusOf } from '../../src/store/find-members.ts';
import { drain, team, texts } from './support.ts';
import { teamWithStore } from './with-store.ts';

vi.mock('../../src/store/deliveries.ts', { spy: true });

const sendMany = (from, to, count, text = '') =>
  Promise.all(Array.from({ length: count }, (_, n) => from.send(to, `${text}${n}`)));

/** How many rows of waiting mail the work reads. */
async function rowsRead(work) {
  loadStates.mockClear();
  await work();
  return loadStates.mock.settledResults.reduce((sum, { value }) => sum + value.length, 0);
}

test('notices for a subscriber that is not running are bounded, and `once` still fires', async () => {
  const r = await team();
  const { host } = await r.agent('luna');
  let edits = 0;
  const edit = async (count) => {
    for (let n = 0; n < count; n++) host.emit({ type: 'edit', edits: [{ path: `/${++edits}` }] });
    await expect.poll(() => r.bus.recent(1, { types: ['edit'] })).toMatchObject([{ path: `/${edits}` }]);
  };
  const away = await r.bus.as('away');
  for (const member of [away, r.lead]) await member.subscribe({ types: ['edit'] });
  await r.lead.send('away', 'Subscriptions are mentioned in ordinary mail too.');
  await edit(130);
  expect((await r.bus.member('lead')).pending).toBe(130);
  expect((await r.bus.member('away')).pending).toBe(102);
  await away.subscribe({ members: ['luna'], statuses: ['idle'] }, { once: true });

  const back = await r.bus.join('away');
  expect((await texts(back)).slice(100)).toEqual([
    'Subscription 1: luna edited /100',
    expect.stringContaining('later events are left out'),
    'Subscription 3: luna is idle',
  ]);
  await back.leave();
  await edit(1);
  expect(await texts(await r.bus.join('away'))).toEqual(['Subscription 1: luna edited /131']);
});

test('an inbox does not read held mail again for every few messages behind it', async () => {
  const r = await team();
  await sendMany(await r.bus.as('stuck'), 'lead', 1020);
  await r.sql("update deliveries set state = 'parked' where message_id = 1");
  await sendMany(await r.bus.self(), 'lead', 300);
  const rows = await rowsRead(async () => expect(await drain(r.lead)).toHaveLength(300));
  expect(rows).toBeLessThan(5 * 1320);
});

test('fetching, and asking whether an agent has mail to come, read only the start of a backlog', async () => {
  const r = await teamWithStore();
  const { handle, self } = await r.agent('luna');
  const status = () => r.store.read((db) => statusOf(r.store.backend, db, 'luna'));
  const inProgress = () => r.store.read((db) => hasMailInProgress(db, 'luna'));
  expect(await status()).toBe('idle');
  await handle.stop();
  await r.lead.send('luna', 'wakes nobody', { intent: 'ack' });
  expect([await status(), await inProgress()]).toEqual(['stopped', false]);

  await sendMany(r.lead, 'luna', 3000, 'news ');
  expect(await rowsRead(async () => expect(await inProgress()).toBe(true))).toBeLessThan(1000);
  expect(await rowsRead(async () => expect(await self.fetch()).toContain('news 0'))).toBeLessThan(1000);
});
