import { sql } from 'kysely';
import { SYSTEM } from '../mail/names.ts';
import { type Db, UNDELIVERED } from './schema.ts';

/** How many subscription notices may wait for a member that is not running. */
export const NOTICE_LIMIT = 100;

/** Every subscription notice begins with this word, which is how the waiting ones are found. */
export const NOTICE_PREFIX = 'Subscription';
export const LIMIT_NOTICE = `${NOTICE_PREFIX}s: ${NOTICE_LIMIT} notices were waiting while you were not running, so later events are left out. \`hcom-grok events\` shows them.`;

/** What becomes of a new notice, given those that are waiting, newest first. */
export function decideNotice(waiting: readonly string[]): 'send' | 'announce limit' | 'drop' {
  if (waiting.length < NOTICE_LIMIT) return 'send';
  return waiting[0] === LIMIT_NOTICE ? 'drop' : 'announce limit';
}

/** The start of each of a member's undelivered subscription notices, newest first, up to the limit. */
export async function waitingNotices(db: Db, member: string): Promise<string[]> {
  const start = (bytes: number) => sql<Buffer>`substr(body, 1, ${sql.lit(bytes)})`;
  const rows = await db
    .selectFrom('deliveries')
    .innerJoin('messages', 'id', 'message_id')
    .select(start(LIMIT_NOTICE.length).as('start'))
    .where('recipient', '=', member)
    .where(UNDELIVERED)
    .where('sender', '=', SYSTEM)
    .where(start(NOTICE_PREFIX.length), '=', Buffer.from(NOTICE_PREFIX))
    .orderBy('message_id', 'desc')
    .limit(NOTICE_LIMIT)
    .execute();
  return rows.map((row) => row.start.toString());
}
