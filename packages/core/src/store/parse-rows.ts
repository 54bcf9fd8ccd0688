import * as v from 'valibot';
import { EVENT_TYPES, type EventFilter, type EventType, STATUSES } from '../events.ts';
import { parseJson } from '../util/files.ts';

const text = v.string();
const listOf = <Item extends v.GenericSchema>(item: Item) => v.optional(v.array(item));
const aboutMail = { messageId: v.number() };

/** The fields that readers of each type of event rely on. */
const REQUIRED_FIELDS: Record<EventType, v.ObjectEntries> = {
  status: { status: v.picklist(STATUSES) },
  session: { sessionId: text },
  message: { ...aboutMail, to: v.array(text), intent: text },
  unanswered: aboutMail,
  offered: aboutMail,
  delivered: aboutMail,
  lost: aboutMail,
  parked: aboutMail,
  released: aboutMail,
  tool: { name: text, summary: text },
  edit: { path: text },
  turn: { outcome: text },
};
const EVENT_DATA = new Map(
  Object.entries(REQUIRED_FIELDS).map(([type, fields]) => [type, v.looseObject(fields)]),
);

const Filter = v.object({
  types: listOf(v.picklist(EVENT_TYPES)),
  members: listOf(text),
  statuses: listOf(v.picklist(STATUSES)),
});

/** The `data` of an event's row, or undefined if the row is malformed. */
export function parseEventData(type: string, data: string): object | undefined {
  const schema = EVENT_DATA.get(type);
  return schema && parseJson(schema, data);
}

/** The `filter` of a subscription's row, or undefined if the row is malformed. */
export const parseFilter = (filter: string): EventFilter | undefined => parseJson(Filter, filter);
