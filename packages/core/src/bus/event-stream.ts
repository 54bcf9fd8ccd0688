import { HcomError } from '../errors.ts';
import { type BusEvent, EVENT_TYPES, type EventFilter, STATUSES } from '../events.ts';
import { checkId } from '../mail/message.ts';
import { foldName, SYSTEM } from '../mail/names.ts';
import { latestEventId, readEvents } from '../store/event-log.ts';
import { requireMember } from '../store/find-members.ts';
import type { Db } from '../store/schema.ts';
import type { Store } from '../store/store.ts';
import type { Abortable } from '../util/waiting.ts';

export interface EventOptions extends EventFilter, Abortable {
  /** The id of the last event already seen; 0 for all that are kept. The default is the moment of the call. */
  after?: number;
  /** False ends the stream at the end of the log. */
  follow?: boolean;
}

function checkFilter({ types, statuses, messageId }: EventFilter): void {
  if (messageId !== undefined) checkId(messageId);
  const check = (kind: string, given: readonly string[] | undefined, known: readonly string[]) => {
    const unknown = given?.find((value) => !known.includes(value));
    if (unknown !== undefined)
      throw new HcomError('invalid', `Unknown ${kind} ${JSON.stringify(unknown)}.`, {
        fix: `Use ${known.join(', ')}.`,
      });
  };
  check('event type', types, EVENT_TYPES);
  check('status', statuses, STATUSES);
}

const folded = (filter: EventFilter): EventFilter => ({ ...filter, members: filter.members?.map(foldName) });

/** Returns the filter with its names as stored. It refuses an unknown name, which would never match. */
export async function resolveFilter(db: Db, filter: EventFilter): Promise<EventFilter> {
  checkFilter(filter);
  const resolved = folded(filter);
  for (const name of resolved.members ?? []) if (name !== SYSTEM) await requireMember(db, name);
  return resolved;
}

/** Names are not checked here, so that a script can wait for an agent that has yet to be launched. */
export function streamEvents(
  store: Store,
  { after, follow = true, signal, ...given }: EventOptions,
): AsyncGenerator<BusEvent> {
  checkFilter(given);
  if (after !== undefined && !(Number.isSafeInteger(after) && after >= 0))
    throw new HcomError('invalid', `${after} is not a position in the log.`, {
      fix: "Use an event's id, or 0.",
    });
  const filter = folded(given);
  const start = after ?? store.read(() => store.backend.logPosition());
  // An error here is thrown by the stream's first read. If nobody reads, it must not be an unhandled rejection.
  Promise.resolve(start).catch(() => {});

  return (async function* () {
    let position = await start;
    await store.noteLostHosts();
    const nextPage = async (db: Db) => {
      const end = await latestEventId(db);
      const page = await readEvents(db, filter, position);
      // Without this, a narrow filter would scan the same events again at every wake.
      position = page.more ? page.position : Math.max(page.position, end);
      return page;
    };
    const news = async () => {
      const page = await store.read(nextPage);
      return (page.events.length > 0 || page.more) && page;
    };
    try {
      for (let more = true; more || follow; ) {
        const page = await (follow ? store.until(news, { signal }) : store.read(nextPage));
        yield* page.events;
        more = page.more;
      }
    } catch (error) {
      if (!(error instanceof HcomError && error.code === 'closed')) throw error;
    }
  })();
}

/** The last `count` matching events, oldest first. */
export async function recentEvents(db: Db, count: number, filter: EventFilter): Promise<BusEvent[]> {
  const resolved = await resolveFilter(db, filter);
  const events: BusEvent[] = [];
  for (
    let page = { position: Number.MAX_SAFE_INTEGER, more: true, events };
    page.more && events.length < count;
    events.push(...page.events)
  )
    page = await readEvents(db, resolved, page.position, 'desc');
  return events.slice(0, count).reverse();
}
