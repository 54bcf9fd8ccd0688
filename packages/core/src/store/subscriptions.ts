import { HcomError } from '../errors.ts';
import { describeEvent, type EventFilter, type EventType, matchesFilter, type NewEvent } from '../events.ts';
import { findMember, isRunning, listMembers } from './find-members.ts';
import { decideNotice, LIMIT_NOTICE, NOTICE_PREFIX, waitingNotices } from './notice-limit.ts';
import { parseFilter } from './parse-rows.ts';
import { postNotice } from './post.ts';
import { type Db, flag } from './schema.ts';
import { logMalformed } from './store-error.ts';
import { ownerOf, type Transaction } from './transaction.ts';

export interface Subscription {
  id: number;
  member: string;
  filter: EventFilter;
  once: boolean;
}

/** Events about mail cannot be subscribed to. A notice is itself mail, so each one would cause another. */
const SUBSCRIBABLE: readonly EventType[] = ['status', 'tool', 'edit', 'turn'];

/** A row is skipped if its filter cannot be read, or if its member does not exist and so could get no mail. */
export async function listSubscriptions(db: Db): Promise<Subscription[]> {
  const rows = await db
    .selectFrom('subscriptions')
    .leftJoin('members', 'name', 'member')
    .select(['id', 'name', 'filter', 'once'])
    .orderBy('id')
    .execute();
  return rows.flatMap(({ id, name, once, ...row }) => {
    const filter = parseFilter(row.filter);
    if (filter && name !== null) return { id, member: name, filter, once: once === 1 };
    logMalformed('subscriptions', id);
    return [];
  });
}

export async function subscribe(
  tx: Transaction,
  member: string,
  wanted: EventFilter,
  once: boolean,
): Promise<Subscription> {
  const filter: EventFilter = {
    types: wanted.types ?? ['status'],
    members: wanted.members,
    statuses: wanted.statuses,
  };
  if (filter.types?.some((type) => !SUBSCRIBABLE.includes(type)))
    throw new HcomError('invalid', `A subscription takes these types of event: ${SUBSCRIBABLE.join(', ')}.`);
  const { id } = await tx.db
    .insertInto('subscriptions')
    .values({ member, filter: JSON.stringify(filter), once: flag(once) })
    .returning('id')
    .executeTakeFirstOrThrow();
  const subscription = { id, member, filter, once };

  // A status that already holds matches at once. Otherwise a subscription to `idle` would wait for ever if the
  // agent had just finished.
  for (const name of filter.statuses ? (filter.members ?? []) : []) {
    const [now] = await listMembers(tx.backend, tx.db, name);
    if (!now || (now.status === 'idle' && now.pending > 0)) continue;
    if ((await notify(tx, subscription, [{ type: 'status', member: name, status: now.status }])) && once)
      break;
  }
  return subscription;
}

export async function unsubscribe({ db }: Transaction, member: string, id: number): Promise<void> {
  const mine = db.deleteFrom('subscriptions').where('id', '=', id).where('member', '=', member);
  if (!Number.isSafeInteger(id) || !(await mine.executeTakeFirst()).numDeletedRows)
    throw new HcomError('not-found', `${member} has no subscription ${id}.`, {
      fix: 'See `hcom-grok events subs`.',
    });
}

/** Logs what one member did, and mails those who subscribed to it. */
export async function publish(tx: Transaction, events: readonly NewEvent[]): Promise<void> {
  if (events.length === 0) return;
  for (const event of events) tx.log(event);
  for (const subscription of await listSubscriptions(tx.db)) await notify(tx, subscription, events);
}

async function notify(
  tx: Transaction,
  { id, member, filter, once }: Subscription,
  events: readonly NewEvent[],
): Promise<boolean> {
  const hits = events.filter((event) => event.member !== member && matchesFilter(event, filter));
  const [first] = hits;
  if (!first) return false;
  const unlimited = once || (await isRunning(tx.backend, tx.db, { host: await ownerOf(tx.db, member) }));
  const decision = unlimited ? 'send' : decideNotice(await waitingNotices(tx.db, member));
  if (decision === 'drop') return false;
  // Two agents that subscribe to each other would wake each other for ever, so a notice counts as a hop.
  const hops = (await findMember(tx.db, first.member))?.hops;
  const lines = (once ? [first] : hits).map(describeEvent).join('\n');
  const text = decision === 'send' ? `${NOTICE_PREFIX} ${id}: ${lines}` : LIMIT_NOTICE;
  await postNotice(tx, member, text, { hops });
  if (once) await unsubscribe(tx, member, id);
  return true;
}
