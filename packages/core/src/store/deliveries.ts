import { type Selectable, sql } from 'kysely';
import { HcomError } from '../errors.ts';
import type { DeliveryEvent } from '../events.ts';
import { checkId, type DeliveryState, type Mail, type Message } from '../mail/message.ts';
import { chunks, compiled } from './compiled.ts';
import { type Db, flag, type MessageRow, UNDELIVERED } from './schema.ts';
import type { Transaction } from './transaction.ts';

/** One step in the journey of some messages to one recipient. */
export interface Move {
  type: DeliveryEvent['type'];
  ids: readonly number[];
  route?: string;
  reason?: string;
  /** Moves only mail that is in one of these states. By default, any that is undelivered. */
  from?: readonly DeliveryState[];
  /** Replaces the count of attempts. By default an offer adds one, and a release starts from none. */
  attempts?: number;
}

const STATE_AFTER = {
  offered: 'offered',
  delivered: 'delivered',
  lost: 'pending',
  parked: 'parked',
  released: 'pending',
} as const;

/** A field that is undefined keeps its value. */
interface Change {
  state: DeliveryState;
  route: string | undefined;
  reason: string | null | undefined;
  attempts: number | undefined;
}

const updateDeliveries = compiled(
  (db, change: Change, added: number, recipient: string, ids: number[], from: readonly DeliveryState[]) =>
    db
      .updateTable('deliveries')
      .set({ ...change, attempts: change.attempts ?? sql<number>`attempts + ${added}` })
      .where('recipient', '=', recipient)
      .where('message_id', 'in', ids)
      .where('state', 'in', from)
      .returning(['message_id', 'route']),
);

/** Returns the ids that did move. Delivered mail never does. */
export async function moveMail(tx: Transaction, recipient: string, move: Move): Promise<number[]> {
  const { type, route, reason, from = ['pending', 'offered', 'parked'] } = move;
  const change: Change = {
    state: STATE_AFTER[type],
    route,
    // Delivered mail keeps the reason for its route.
    reason: type === 'delivered' ? undefined : (reason ?? null),
    attempts: type === 'released' ? 0 : move.attempts,
  };
  const moved: number[] = [];
  for (const ids of chunks(move.ids)) {
    const rows = await updateDeliveries(tx.db, change, flag(type === 'offered'), recipient, ids, from);
    for (const row of rows.sort((a, b) => a.message_id - b.message_id)) {
      moved.push(row.message_id);
      tx.log({ type, member: recipient, messageId: row.message_id, route: row.route ?? undefined, reason });
    }
  }
  return moved;
}

/** Makes parked mail pending again, with fresh attempts and a fresh budget of hops. */
export async function releaseParked(tx: Transaction, recipient: string): Promise<number[]> {
  const parked = (await loadStates(tx.db, recipient))
    .filter(({ state }) => state === 'parked')
    .map(({ id }) => id);
  for (const ids of chunks(parked))
    await tx.db.updateTable('messages').set({ hops: 0 }).where('id', 'in', ids).execute();
  return moveMail(tx, recipient, { type: 'released', ids: parked });
}

export type MailState = Pick<Mail, 'id' | 'from' | 'state' | 'attempts' | 'route' | 'hops' | 'quiet'>;

const statesOf = (db: Db, recipient: string) =>
  db
    .selectFrom('deliveries')
    .innerJoin('messages', 'id', 'message_id')
    .select(['id', 'sender as from', 'state', 'attempts', 'route', 'hops', 'quiet'])
    .where('recipient', '=', recipient)
    .where(UNDELIVERED)
    .orderBy('message_id');
// SQLite plans a query again whenever a bare parameter is its limit.
const upTo = (limit: number) => sql<number>`cast(${limit} as bigint)`;
const selectStates = compiled((db, recipient: string, limit: number) =>
  statesOf(db, recipient).limit(upTo(limit)),
);
const toState = (row: Omit<MailState, 'quiet'> & { quiet: number }): MailState => ({
  ...row,
  quiet: row.quiet === 1,
});

/** A member's undelivered mail, oldest first, without the bodies. */
export const loadStates = async (
  db: Db,
  recipient: string,
  limit = Number.MAX_SAFE_INTEGER,
): Promise<MailState[]> => (await selectStates(db, recipient, limit)).map(toState);

/** The same up to an id, and beyond it only the mail that has been tried. */
export async function loadTriedStates(db: Db, recipient: string, through: number): Promise<MailState[]> {
  const rows = await statesOf(db, recipient)
    .where((eb) => eb.or([eb('message_id', '<=', through), eb('attempts', '>', 0)]))
    .execute();
  return rows.map(toState);
}

const mailOf = (db: Db, recipient: string) =>
  db
    .selectFrom('deliveries')
    .innerJoin('messages', 'id', 'deliveries.message_id')
    .leftJoin('requests', (join) =>
      join.onRef('requests.message_id', '=', 'id').onRef('asked', '=', 'recipient'),
    )
    .selectAll('messages')
    .select(['token', 'deliveries.state', 'attempts', 'route', 'waiter'])
    .where('recipient', '=', recipient)
    .orderBy('deliveries.message_id');
const selectMail = compiled((db, recipient: string, ids: number[]) =>
  mailOf(db, recipient).where('deliveries.message_id', 'in', ids),
);
const selectMailAfter = compiled((db, recipient: string, after: number, limit: number) =>
  mailOf(db, recipient).where('deliveries.message_id', '>', after).where(UNDELIVERED).limit(upTo(limit)),
);

/** A member's mail, oldest first: the given messages, or the next that is undelivered after an id. */
export async function loadMail(
  db: Db,
  recipient: string,
  which: { after: number; limit: number } | { ids: readonly number[] },
): Promise<Mail[]> {
  const rows = 'after' in which ? await selectMailAfter(db, recipient, which.after, which.limit) : [];
  if ('ids' in which)
    for (const ids of chunks(which.ids)) rows.push(...(await selectMail(db, recipient, ids)));
  return rows.map((row) => {
    const { token, state, attempts, route } = row;
    return {
      ...toMessage(row),
      token,
      state,
      attempts,
      route,
      quiet: row.quiet === 1,
      awaited: row.waiter !== null,
    };
  });
}

const selectMessage = compiled((db, id: number) =>
  db.selectFrom('messages').selectAll().where('id', '=', id),
);

export async function requireMessage(db: Db, id: number): Promise<Message> {
  checkId(id);
  const [row] = await selectMessage(db, id);
  if (!row)
    throw new HcomError('not-found', `There is no message ${id}.`, {
      fix: '`hcom-grok events` shows recent ids.',
    });
  return toMessage(row);
}

export const parkedError = (id: number, to: string, reason: string | null): HcomError =>
  new HcomError('parked', `Message ${id} to ${to} is parked: ${reason}.`, {
    fix: `Release it with \`hcom-grok retry ${to}\`.`,
  });

export function toMessage(row: Selectable<MessageRow>): Message {
  const { id, sender, intent, thread, hops, at } = row;
  const text = row.body.toString();
  return {
    id,
    from: sender,
    text,
    intent,
    thread,
    replyTo: row.reply_to,
    automatic: row.automatic === 1,
    hops,
    at,
  };
}
