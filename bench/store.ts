import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadSqlite } from '@hcom-grok/core';
import { type Bus, openBus } from 'hcom-grok';
import type { Result } from './measure.ts';
import { BODY, result, time, times } from './store-support.ts';

const CALLERS = 256;
const SENDS_EACH = 10;
const SEND_ROUNDS = 15;
const MEMBERS = 1000;
const SCALE_ROUNDS = 400;
const WARM_UP = 3;

/** The SQLite store: sends that share commits, and what a long history costs. The two sides take turns. */
export async function store(): Promise<Result[]> {
  const folder = await mkdtemp(join(tmpdir(), 'store-bench-'));
  const open = (name: string) => openBus({ dir: join(folder, name), env: { HOME: folder } });
  try {
    await using busy = await open('busy');
    const sends = await durableSends(busy, join(folder, 'bare.db'));
    await using large = await open('large');
    await using small = await open('small');
    return [sends, ...(await atScale(large, small))];
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function durableSends(bus: Bus, bareFile: string): Promise<Result> {
  const callers = await Promise.all(times(CALLERS, (n) => bus.join(`m${n}`)));
  const bare = new (loadSqlite())(bareFile);
  bare.exec('pragma journal_mode = wal; pragma synchronous = full');
  bare.exec('create table messages (id integer primary key, sender text, recipient text, body text)');
  const insert = bare.prepare('insert into messages (sender, recipient, body) values (?, ?, ?)');
  const perMessage = async (send: (n: number, to: string) => unknown) => {
    const call = async (n: number) => {
      for (let sent = 0; sent < SENDS_EACH; sent++) await send(n, `m${(n + 1) % CALLERS}`);
    };
    return (1000 * (await time(() => Promise.all(times(CALLERS, call))))) / (CALLERS * SENDS_EACH);
  };

  const sends = result(
    `durable sends from ${CALLERS} callers, against one synced commit each`,
    'µs a message',
  );
  for (let round = -WARM_UP; round < SEND_ROUNDS; round++) {
    const ours = await perMessage((n, to) => callers[n]?.send(to, BODY));
    const baseline = await perMessage((n, to) => insert.run(`m${n}`, to, BODY));
    if (round < 0) continue;
    sends.ours.push(ours);
    sends.baseline.push(baseline);
  }
  bare.close();
  const stored = (await bus.members()).reduce((sum, { pending }) => sum + pending, 0);
  if (stored !== (WARM_UP + SEND_ROUNDS) * CALLERS * SENDS_EACH)
    throw new Error(`Only ${stored} sends are stored.`);
  return sends;
}

async function atScale(large: Bus, small: Bus): Promise<Result[]> {
  const sides = [
    ['ours', await populate(large, 1_000_000)],
    ['baseline', await populate(small, 1000)],
  ] as const;
  const results: Result[] = [];
  const steps = (['send', 'inbox', 'list'] as const).map((step) => {
    const samples = result(`${step} with 1,000,000 stored messages, against 1,000`, 'ms');
    results.push(samples);
    return { step, samples };
  });
  for (let round = 0; round < SCALE_ROUNDS; round++)
    for (const { step, samples } of steps)
      for (const [side, work] of round % 2 ? sides : sides.toReversed())
        samples[side].push(await time(() => work[step](round)));
  return results;
}

/** Gives each of 1,000 members one waiting message, behind a delivered history that makes up the total. */
async function populate(bus: Bus, total: number) {
  const members = await Promise.all(times(MEMBERS, (n) => bus.join(`m${n}`)));
  const user = await bus.self();
  writeHistory(bus.location, total - MEMBERS);
  await Promise.all(members.map(({ name }) => user.send(name, BODY)));
  return {
    send: (n: number) => user.send(`m${n}`, BODY),
    async inbox(n: number) {
      let read = 0;
      for await (const message of members[n]?.inbox({ wait: false }) ?? [])
        await message.ack().then(() => read++);
      if (read !== 2) throw new Error(`m${n} had ${read} messages, not 2.`);
    },
    async list() {
      if ((await bus.members()).length !== MEMBERS) throw new Error('Members are missing from the list.');
    },
  };
}

/** The rows that delivered mail leaves. Sending and acknowledging a million would take minutes. */
function writeHistory(file: string, count: number): void {
  const database = new (loadSqlite())(file);
  database.exec(`
    begin;
    with recursive numbers (n) as (select 1 union all select n + 1 from numbers limit ${count})
    insert into messages (sender, intent, hops, automatic, quiet, at, body)
    select 'user', 'inform', 0, 0, 0, ${Date.now()}, cast('${BODY}' as blob) from numbers;
    insert into deliveries (message_id, recipient, state, token, attempts, route)
    select id, 'm' || (id % ${MEMBERS}), 'delivered', hex(randomblob(6)), 1, 'inbox' from messages;
    insert into events (at, type, member, message_id, data)
    select ${Date.now()}, column1, recipient, message_id, json_object('messageId', message_id, 'route', route)
    from deliveries cross join (values ('message'), ('offered'), ('delivered'));
    commit;
    pragma wal_checkpoint(truncate)`);
  database.close();
}
