import { setTimeout as sleep } from 'node:timers/promises';
import { CompiledQuery } from 'kysely';
import { codeOf, HcomError } from '../../errors.ts';
import { logError } from '../../log.ts';
import type { Backend, CommitEffects } from '../backend.ts';
import { chunks } from '../compiled.ts';
import type { Db } from '../schema.ts';
import { channelOf } from './presence.ts';

type Job = Parameters<Backend['transact']>[0];

/** "hcom" in ASCII. */
const WRITERS_LOCK = 0x68636f6d;
const LOCK_TIMED_OUT = '55P03';
const BEGIN_ATTEMPTS = 4;
/** A failure within this time suggests a pooled connection that the server closed, so a retry may work. */
const STALE_MS = 1000;
const DOUBT_MS = 10_000;
const DOUBT_PAUSE_MS = 200;
/** Keeps a notification under its limit of 8,000 bytes. */
const TOPICS_AT_ONCE = 128;

/** The server's own timeouts miss a client that stalls within a statement, suspended or behind a proxy. */
const EVICT_SILENT_HOLDER = `
  select pg_terminate_backend(pid) from pg_locks join pg_stat_activity using (pid)
  where locktype = 'advisory' and classid = 0 and objid = ${WRITERS_LOCK} and granted and datname = current_database()
    and wait_event_type = 'Client' and state_change < now() - interval '5 seconds'`;

const END_OF_LOG = 'select max(id) as last from events';

const run = async <Row>(db: Db, text: string) => (await db.executeQuery<Row>(CompiledQuery.raw(text))).rows;
const literal = (text: string) => `'${text.replace(/['\\\0]/g, '')}'`;

/**
 * Writes one transaction at a time, under a lock that all processes share. Each commit records its serial
 * number, so when a connection breaks at a commit, the next transaction can tell whether it happened.
 */
export class Writer {
  /** The end of the event log just after this process's latest commit. */
  lastEventId = 0;
  readonly #db: Db;
  readonly #host: string;
  readonly #location: string;
  #queue: Promise<unknown> = Promise.resolve();
  #serial = 0;
  #doubt: { serial: number; effects: CommitEffects; committed?: boolean } | undefined;
  #outage: { error: unknown } | undefined;

  constructor(db: Db, host: string, location: string) {
    this.#db = db;
    this.#host = host;
    this.#location = location;
  }

  transact(job: Job): Promise<void> {
    const known = this.#outage;
    const write = this.#queue.then(() => {
      // If an earlier write found no server, those queued behind it fail at once, and do not each wait for a timeout.
      if (this.#outage !== known) throw this.#outage?.error;
      return this.#write(job);
    });
    // The caller gets the error.
    this.#queue = write.catch(() => {});
    return write;
  }

  async #write(job: Job): Promise<void> {
    const earlier = this.#serial;
    try {
      await this.#locked(job);
    } catch (error) {
      const doubt = this.#doubt;
      if (!doubt || doubt.serial === earlier) throw error;
      for (const deadline = Date.now() + DOUBT_MS; this.#doubt && Date.now() < deadline; )
        await this.#locked(async () => undefined).catch(() => sleep(DOUBT_PAUSE_MS));
      if (doubt.committed) return;
      if (doubt.committed === false) throw error;
      throw new HcomError(
        'store',
        `The connection to ${this.#location} broke during a commit, which may or may not have happened.`,
        { fix: 'Repeat a send with its key, and it makes no second message.', cause: error },
      );
    }
  }

  async #locked(job: Job): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      const start = performance.now();
      let begun = false;
      try {
        return await this.#db.connection().execute(async (db) => {
          const now = await this.#begin(db);
          begun = true;
          const effects = await job(db, now).catch(async (error) => {
            await run(db, 'rollback').catch(logError('rolling back'));
            throw error;
          });
          await (effects ? this.#commit(db, effects) : run(db, 'commit'));
        });
      } catch (error) {
        if (begun) throw error;
        const queued = codeOf(error) === LOCK_TIMED_OUT;
        if (queued) await run(this.#db, EVICT_SILENT_HOLDER).catch(logError('freeing the lock'));
        const hopeful = queued || performance.now() - start < STALE_MS;
        if (hopeful && attempt < BEGIN_ATTEMPTS) continue;
        this.#outage = { error };
        throw error;
      }
    }
  }

  /** Returns the server's time. With the lock held, any earlier transaction has either committed or rolled back. */
  async #begin(db: Db): Promise<number> {
    const doubt = this.#doubt;
    const last = doubt ? `(select serial from commits where host = '${this.#host}')` : 'null';
    const [row] = await run<{ now: number; serial: number | null }>(
      db,
      `begin isolation level read committed; select pg_advisory_xact_lock(${WRITERS_LOCK});
       select floor(extract(epoch from clock_timestamp()) * 1000)::bigint as now, ${last} as serial`,
    );
    if (doubt) {
      this.#doubt = undefined;
      doubt.committed = row?.serial === doubt.serial;
      if (doubt.committed) doubt.effects.committed();
    }
    return row?.now as number;
  }

  async #commit(db: Db, effects: CommitEffects): Promise<void> {
    const serial = ++this.#serial;
    const statements = [
      `insert into commits values ('${this.#host}', ${serial}, now())
       on conflict (host) do update set serial = excluded.serial, at = excluded.at`,
    ];
    for (const [host, topics] of effects.notifications) {
      if (host === this.#host) continue;
      for (const some of chunks([...topics], TOPICS_AT_ONCE))
        statements.push(
          `select pg_notify(${literal(channelOf(host))}, ${literal([this.#host, ...some].join('\n'))})`,
        );
    }
    this.#doubt = { serial, effects };
    const [log] = await run<{ last: number | null }>(db, [...statements, 'commit', END_OF_LOG].join(';'));
    this.lastEventId = log?.last ?? 0;
    this.#doubt = undefined;
    effects.committed();
  }
}
