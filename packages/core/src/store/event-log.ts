import { type BusEvent, type EventFilter, matchesFilter } from '../events.ts';
import { parseEventData } from './parse-rows.ts';
import type { Db } from './schema.ts';
import { logMalformed } from './store-error.ts';

// Message events carry their bodies, which can be 1 MiB each.
const PAGE = 100;

export async function latestEventId(db: Db): Promise<number> {
  const newest = await db.selectFrom('events').select('id').orderBy('id', 'desc').limit(1).executeTakeFirst();
  return newest?.id ?? 0;
}

/** The next page of events beyond a position, in the given direction, and the position that it reached. */
export async function readEvents(
  db: Db,
  filter: EventFilter,
  position: number,
  direction: 'asc' | 'desc' = 'asc',
): Promise<{ events: BusEvent[]; position: number; more: boolean }> {
  let query = db
    .selectFrom('events')
    .leftJoin('messages', (join) => join.onRef('messages.id', '=', 'message_id').on('type', '=', 'message'))
    .selectAll('events')
    .select('body')
    .where('events.id', direction === 'asc' ? '>' : '<', position)
    .orderBy('events.id', direction)
    .limit(PAGE);
  if (filter.types?.length) query = query.where('type', 'in', filter.types);
  if (filter.members?.length) query = query.where('member', 'in', filter.members);
  if (filter.messageId !== undefined) query = query.where('message_id', '=', filter.messageId);
  const rows = await query.execute();
  const events = rows.flatMap(({ id, at, type, member, data, body }) => {
    const fields = parseEventData(type, data) ?? logMalformed('events', id);
    const text = type === 'message' ? { text: body?.toString() ?? '' } : {};
    return fields ? ({ id, at, type, member, ...fields, ...text } as BusEvent) : [];
  });
  return {
    events: events.filter((event) => matchesFilter(event, filter)),
    position: rows.at(-1)?.id ?? position,
    more: rows.length === PAGE,
  };
}
