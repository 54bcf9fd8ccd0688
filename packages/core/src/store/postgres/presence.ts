import { sql } from 'kysely';
import type { Client } from 'pg';
import { logError } from '../../log.ts';
import { coalesce } from '../../util/coalesce.ts';
import { within } from '../../util/waiting.ts';
import { ANYTHING, FOLLOWERS } from '../backend.ts';
import type { Db } from '../schema.ts';
import type { Connections } from './connections.ts';

const LEASE = `interval '12 seconds'`;
const RENEW_MS = 2500;
const ANSWER_MS = 4000;
const RECONNECT_MS = 250;
const LEAVE_MS = 1000;

/** Nobody can renew while the server is down, so every lease starts afresh when the server does. */
const UNEXPIRED = `greatest(renewed, pg_postmaster_start_time()) > clock_timestamp() - ${LEASE}`;

export const channelOf = (host: string): string => `hcom_grok_${host}`;

export async function leaseHolders(db: Db, hosts: readonly string[]): Promise<string[]> {
  const query = sql<{
    host: string;
  }>`select host from leases where host = any(${hosts}) and ${sql.raw(UNEXPIRED)}`;
  return (await query.execute(db)).rows.map(({ host }) => host);
}

/**
 * One connection that receives this process's notifications and renews its lease, by the server's clock. A dead
 * connection is noticed when a renewal gets no answer.
 */
export class Presence {
  readonly #connections: Connections;
  readonly #host: string;
  readonly #onNotify: (topic: string) => void;
  #link: { client: Client; following: boolean } | undefined;
  #following = false;
  #timer: NodeJS.Timeout | undefined;
  #state: 'new' | 'present' | 'gone' = 'new';

  /** Connects if need be, renews the lease, and listens to what is wanted now. */
  readonly #tend = coalesce(async () => {
    clearTimeout(this.#timer);
    if (this.#state === 'gone') return;
    try {
      await this.#renew();
    } catch (error) {
      this.#drop();
      throw error;
    } finally {
      this.#tendAfter(this.#link ? RENEW_MS : RECONNECT_MS * (1 + Math.random()));
    }
  });

  constructor(connections: Connections, host: string, onNotify: (topic: string) => void) {
    this.#connections = connections;
    this.#host = host;
    this.#onNotify = onNotify;
  }

  register(): Promise<void> {
    return this.#tend();
  }

  follow(following: boolean): Promise<void> {
    this.#following = following;
    return this.#tend();
  }

  /** Ends the lease at once, if the server can be reached. */
  async leave(): Promise<void> {
    this.#state = 'gone';
    const end = async () => {
      await this.#tend();
      await this.#link?.client.query('delete from leases where host = $1', [this.#host]);
    };
    await within(LEAVE_MS, end()).catch(logError('ending the lease'));
    this.#drop();
  }

  async #renew(): Promise<void> {
    const reconnects = !this.#link && this.#state === 'present';
    const link = this.#link ?? (await this.#connect());
    const following = this.#following;
    const listen =
      following === link.following ? '' : `${following ? 'listen' : 'unlisten'} ${channelOf(FOLLOWERS)}`;
    await link.client.query(`
      insert into leases values ('${this.#host}', clock_timestamp())
      on conflict (host) do update set renewed = excluded.renewed; ${listen}`);
    link.following = following;
    if (this.#state === 'new') this.#state = 'present';
    if (reconnects) this.#onNotify(ANYTHING);
  }

  async #connect(): Promise<{ client: Client; following: boolean }> {
    const client = await this.#connections.dedicated(ANSWER_MS);
    const link = { client, following: false };
    this.#link = link;
    // While a query runs, its timeout's timer still keeps the process alive.
    (client as Client & { unref(): void }).unref();
    client.on('notification', ({ payload = '' }) => {
      const [sender, ...topics] = payload.split('\n');
      if (sender !== this.#host) for (const topic of topics) this.#onNotify(topic);
    });
    client.on('end', () => {
      if (this.#link !== link) return;
      this.#link = undefined;
      this.#tendAfter(0);
    });
    // A renewal need not wait for the disk. Each new connection also deletes the leases that have expired.
    await client.query(`
      set synchronous_commit = off; listen ${channelOf(this.#host)};
      delete from leases where host in (select host from leases where not ${UNEXPIRED} for update skip locked)`);
    return link;
  }

  #drop(): void {
    const link = this.#link;
    this.#link = undefined;
    link?.client.end();
  }

  #tendAfter(ms: number): void {
    clearTimeout(this.#timer);
    if (this.#state === 'present')
      this.#timer = setTimeout(() => this.#tend().catch(logError('renewing the lease')), ms).unref();
  }
}
