import { HcomError } from '../errors.ts';
import { PART_BYTES, parts } from '../mail/parts.ts';
import { randomToken } from '../mail/token.ts';
import { loadMail, moveMail, requireMessage } from '../store/deliveries.ts';
import type { Store } from '../store/store.ts';
import { type Transaction, topics } from '../store/transaction.ts';
import type { Abortable } from '../util/waiting.ts';
import { findTakeable, mailTopics, notifyOwner } from './inbox.ts';

/** Tells an agent's host that the agent is fetching this mail itself, so the host only watches for the receipt. */
async function markFetched(tx: Transaction, name: string, ids: number[], route: string): Promise<void> {
  await moveMail(tx, name, { type: 'offered', ids, from: ['pending', 'parked'], route });
  await notifyOwner(tx, name);
}

/** One part of a message. Reading does not deliver it: that takes a receipt for every part. */
export async function readPart(
  store: Store,
  reader: { name: string; hosted: boolean },
  id: number,
  part: number,
): Promise<string> {
  const message = await store.read((db) => requireMessage(db, id));
  const [own] = await store.read((db) => loadMail(db, reader.name, { ids: [id] }));
  const all = parts(own ?? { ...message, token: randomToken() });
  const text = all[part - 1];
  if (text === undefined)
    throw new HcomError('not-found', `Message ${id} has no part ${part}.`, {
      fix: `Its parts are 1 to ${all.length}.`,
    });
  if (reader.hosted && (own?.state === 'pending' || own?.state === 'parked'))
    await store.write((tx) => markFetched(tx, reader.name, [id], 'retrieval'));
  return text;
}

/** Waits for an agent's mail, and returns as much of it as a shell tool can show without cutting it. */
export function fetchMail(store: Store, name: string, { signal }: Abortable): Promise<string> {
  const fetch = async (tx: Transaction) => {
    const shown = new Map<number, string>();
    let room = PART_BYTES;
    for (const { id } of await findTakeable(tx.db, name)) {
      const [first = '', ...rest] = (await loadMail(tx.db, name, { ids: [id] })).flatMap(parts);
      room -= Buffer.byteLength(first);
      if (room < 0 && shown.size > 0) break;
      shown.set(id, first);
      if (rest.length > 0) break;
    }
    if (shown.size > 0) await markFetched(tx, name, [...shown.keys()], 'listen');
    return [...shown.values()].join('\n\n');
  };
  const check = async () =>
    (await store.read((db) => findTakeable(db, name))).length > 0 && store.write(fetch);
  // Notifications of new mail go to the host, which owns the name, so this process follows the log instead.
  return store.until(check, { signal, on: [topics.log, ...mailTopics(name)] });
}
