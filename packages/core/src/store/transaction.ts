import type { Insertable } from 'kysely';
import { HcomError } from '../errors.ts';
import type { NewEvent } from '../events.ts';
import { type Backend, type CommitEffects, FOLLOWERS } from './backend.ts';
import { chunks, compiled } from './compiled.ts';
import type { Db, Tables } from './schema.ts';

/** The kinds of change that a process can be notified of. */
export const topics = {
  /** New mail for a member. */
  mail: (name: string) => `mail ${name}`,
  /** Someone else changed the state of a member's mail. */
  changed: (name: string) => `changed ${name}`,
  /** Someone asked for a member's mail to be tried again now. */
  retry: (name: string) => `retry ${name}`,
  commands: 'commands',
  log: 'log',
};

const selectOwner = compiled((db, name: string) =>
  db.selectFrom('members').select('host').where('name', '=', name),
);
const insertEvents = compiled((db, rows: Insertable<Tables['events']>[]) =>
  db.insertInto('events').values(rows),
);

export const ownerOf = async (db: Db, name: string): Promise<string | null> =>
  (await selectOwner(db, name))[0]?.host ?? null;

export const notOwner = (name: string): HcomError =>
  new HcomError('conflict', `This process no longer owns the name "${name}".`, {
    fix: 'Join or resume again.',
  });

/** One write: its queries, the events that it logs, and whom to wake once it has committed. */
export class Transaction implements CommitEffects {
  readonly db: Db;
  readonly backend: Backend;
  readonly maxHops: number;
  readonly now: number;
  readonly notifications = new Map<string, Set<string>>();
  readonly #events: NewEvent[] = [];
  readonly #onCommit: (() => void)[] = [];

  constructor(db: Db, now: number, backend: Backend, maxHops: number) {
    this.db = db;
    this.now = now;
    this.backend = backend;
    this.maxHops = maxHops;
  }

  log(event: NewEvent): void {
    this.#events.push(event);
  }

  notify(host: string | null, topic: string): void {
    if (host !== null) this.notifications.set(host, (this.notifications.get(host) ?? new Set()).add(topic));
  }

  /**
   * Lets a write that will be retried learn whether it committed. A write that failed because its connection broke
   * may have committed anyway. In that case the callback runs before any later write of this process.
   */
  onCommit(callback: () => void): void {
    this.#onCommit.push(callback);
  }

  committed(): void {
    for (const callback of this.#onCommit) callback();
  }

  /** Throws unless this process still owns the name, so that a former owner cannot change its successor's data. */
  async requireOwnership(name: string): Promise<void> {
    if ((await ownerOf(this.db, name)) !== this.backend.ownerId) throw notOwner(name);
  }

  async writeLog(): Promise<void> {
    if (this.#events.length > 0) this.notify(FOLLOWERS, topics.log);
    for (const events of chunks(this.#events)) {
      const rows = events.map((event) => ({
        at: this.now,
        type: event.type,
        member: event.member,
        message_id: 'messageId' in event ? event.messageId : null,
        data: JSON.stringify({ ...event, type: undefined, member: undefined }),
      }));
      await insertEvents(this.db, rows);
    }
  }
}
