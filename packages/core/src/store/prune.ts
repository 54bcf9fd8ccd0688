import { logError } from '../log.ts';
import { OPEN, UNDELIVERED } from './schema.ts';
import type { Store } from './store.ts';

const BATCH = 1000;

/** Removes events and fully delivered mail from before a time, a short transaction at a time. */
export async function prune(store: Store, before: number): Promise<{ messages: number; events: number }> {
  const removed = { messages: 0, events: 0 };
  for (const table of ['messages', 'events'] as const) {
    // Ids rise with time, so the walk can stop at the first batch that reaches recent rows.
    for (let after = 0, old = BATCH; old === BATCH && !store.closed; ) {
      const rows = await store.read((db) =>
        db
          .selectFrom(table)
          .select(['id', 'at'])
          .where('id', '>', after)
          .orderBy('id')
          .limit(BATCH)
          .execute(),
      );
      const ids = rows.filter(({ at }) => at <= before).map(({ id }) => id);
      old = ids.length;
      after = rows.at(-1)?.id ?? after;
      if (old > 0) removed[table] += await (table === 'messages' ? pruneMessages : pruneEvents)(store, ids);
      await new Promise(setImmediate);
    }
  }
  await store.write(async ({ db, backend }) => {
    await db.deleteFrom('commands').where('at', '<', before).execute();
    await backend.prune?.(db, before);
  });
  return removed;
}

function pruneMessages(store: Store, old: readonly number[]): Promise<number> {
  return store.write(async ({ db }) => {
    const needed = await db
      .selectFrom('deliveries')
      .select('message_id')
      .where('message_id', 'in', old)
      .where(UNDELIVERED)
      .union(db.selectFrom('requests').select('message_id').where('message_id', 'in', old).where(OPEN))
      .union(
        db
          .selectFrom('requests')
          .innerJoin('deliveries', 'deliveries.message_id', 'reply_id')
          .select('requests.message_id')
          .where('requests.message_id', 'in', old)
          .where(UNDELIVERED),
      )
      .execute();
    const kept = new Set(needed.map((row) => row.message_id));
    const ids = old.filter((id) => !kept.has(id));
    if (ids.length === 0) return 0;
    await db.deleteFrom('deliveries').where('message_id', 'in', ids).execute();
    await db.deleteFrom('requests').where('message_id', 'in', ids).execute();
    await db.deleteFrom('messages').where('id', 'in', ids).execute();
    const newest = Math.max(...ids);
    await db.updateTable('format').set({ pruned: newest }).where('pruned', '<', newest).execute();
    return ids.length;
  });
}

async function pruneEvents(store: Store, ids: readonly number[]): Promise<number> {
  await store.write(({ db }) => db.deleteFrom('events').where('id', 'in', ids).execute());
  return ids.length;
}

const HOUR_MS = 3_600_000;
export const daysAgo = (days: number): number => Math.max(0, Math.round(Date.now() - days * 24 * HOUR_MS));

/** Prunes now and every hour until the store closes. If a round fails, the next one does its work. */
export function keepPruned(store: Store, retentionDays: number): void {
  if (store.closed) return;
  prune(store, daysAgo(retentionDays)).catch(logError('pruning the store'));
  setTimeout(keepPruned, HOUR_MS, store, retentionDays).unref();
}
