import { loadDirectory } from './addressing.ts';
import { chunks, compiled } from './compiled.ts';
import { liveness } from './find-members.ts';
import type { NewMessage, OpenRequest, SendContext } from './plan-send.ts';
import { OPEN } from './schema.ts';
import type { Transaction } from './transaction.ts';

const selectOpenRequests = compiled((db, asked: string[]) =>
  db
    .selectFrom('requests')
    .innerJoin('deliveries', (join) =>
      join.onRef('deliveries.message_id', '=', 'requests.message_id').onRef('recipient', '=', 'asked'),
    )
    .select(['requests.message_id as id', 'asker', 'asked', 'waiter as host', 'attempts', 'deliveries.state'])
    .where('asked', 'in', asked)
    .where(OPEN),
);

/** All that `planSend` needs to know for these drafts. */
export async function loadContext(tx: Transaction, drafts: readonly NewMessage[]): Promise<SendContext> {
  const { db, backend } = tx;
  const senders = new Set(drafts.map(({ from }) => from));
  const mentioned = new Set(senders);
  for (const { to } of drafts) for (const address of to) mentioned.add(address);
  const directory = await loadDirectory(tx, mentioned);
  const requests: OpenRequest[] = [];
  for (const asked of chunks([...senders])) {
    const rows = await selectOpenRequests(db, asked);
    const waits = await liveness(backend, db, rows);
    for (const row of rows)
      requests.push({ ...row, awaited: waits(row), offered: row.attempts > 0 || row.state === 'delivered' });
  }

  const earlier = new Map<number, { thread: string | null; hops: number }>();
  const repliedTo = drafts.map(({ replyTo }) => replyTo).filter((id) => id !== undefined);
  for (const ids of chunks([...requests.map(({ id }) => id), ...repliedTo])) {
    const query = db.selectFrom('messages').select(['id', 'thread', 'hops']).where('id', 'in', ids);
    for (const row of await query.execute()) earlier.set(row.id, row);
  }
  const missing = repliedTo.filter((id) => !earlier.has(id));
  if (missing.length > 0) {
    // A pruned message is still in its reader's conversation, so a reply to it is accepted.
    const { pruned } = await db.selectFrom('format').select('pruned').executeTakeFirstOrThrow();
    for (const id of missing) if (id <= pruned) earlier.set(id, { thread: null, hops: 0 });
  }
  return { directory, requests, earlier, maxHops: tx.maxHops };
}

export const keyOf = (sender: string, key: string | null): string => `${sender} ${key}`;

/** The messages that were already stored under these drafts' keys. */
export async function loadOriginals(
  { db }: Transaction,
  drafts: readonly NewMessage[],
): Promise<Map<string, { id: number; to: string[]; text: string }>> {
  const originals = new Map();
  for (const keys of chunks(drafts.map(({ key }) => key).filter((key) => key !== undefined))) {
    const keyed = db.selectFrom('messages').select(['id', 'sender', 'key', 'body']).where('key', 'in', keys);
    for (const { id, sender, key, body } of await keyed.execute()) {
      const recipients = db.selectFrom('deliveries').select('recipient').where('message_id', '=', id);
      const to = (await recipients.orderBy('recipient').execute()).map(({ recipient }) => recipient);
      originals.set(keyOf(sender, key), { id, to, text: body.toString() });
    }
  }
  return originals;
}
