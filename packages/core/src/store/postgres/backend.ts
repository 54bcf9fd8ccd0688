import { sql } from 'kysely';
import { HcomError } from '../../errors.ts';
import type { PostgresSettings } from '../../settings.ts';
import type { Backend } from '../backend.ts';
import { Connections, SCHEMA } from './connections.ts';
import { logPosition } from './log-position.ts';
import { leaseHolders, Presence } from './presence.ts';
import { Writer } from './writer.ts';

// The schema may exist already, made by an administrator for a user who may not create schemas.
const CREATE = `
  do $$ begin if to_regnamespace('${SCHEMA}') is null then create schema ${SCHEMA}; end if; end $$;
  create table leases (host text primary key, renewed timestamptz not null);
  create table commits (host text primary key, serial bigint not null, at timestamptz not null)`;

export function openPostgres({ url, location }: PostgresSettings, host: string): Backend {
  const connections = new Connections(url);
  const { db } = connections;
  const writer = new Writer(db, host, location);
  let presence: Presence | undefined;

  return {
    db,
    ownerId: host,
    location,
    columns: {
      text: sql`text collate "C"`,
      bytes: 'bytea',
      keyed: sql``,
      id: ['bigint', (column) => column.primaryKey().generatedAlwaysAsIdentity()],
    },
    async exists(db) {
      // Unlike a look-up by name, this sees at once what the last holder of the lock created.
      const tables = sql`select 1 from pg_tables where schemaname = ${SCHEMA} and tablename = 'format'`;
      return (await tables.execute(db)).rows.length > 0;
    },
    async create(db) {
      const [shown] = (await sql<{ server_encoding: string }>`show server_encoding`.execute(db)).rows;
      if (shown?.server_encoding !== 'UTF8')
        throw new HcomError(
          'store',
          `The database at ${location} is in ${shown?.server_encoding}, which cannot hold all text.`,
          { fix: "Use one made with ENCODING 'UTF8'." },
        );
      await sql.raw(CREATE).execute(db);
    },
    async prune(db, before) {
      // A laptop that slept through a commit may ask about it long after.
      await sql`delete from commits where at < least(to_timestamp(${before / 1000}), now() - interval '30 days')`.execute(
        db,
      );
    },
    transact: (job) => writer.transact(job),
    async logPosition() {
      const { lastEventId } = writer;
      return Math.max(lastEventId, await logPosition(db));
    },
    // The server has synced a commit by the time it confirms it.
    sync: async () => {},
    register(onNotify) {
      presence = new Presence(connections, host, onNotify);
      return presence.register();
    },
    async living(hosts, db) {
      const others = hosts.filter((other) => other !== host);
      return new Set([host, ...(others.length > 0 ? await leaseHolders(db, others) : [])]);
    },
    follow: async (following) => presence?.follow(following),
    async close() {
      await presence?.leave();
      await connections.close();
    },
  };
}
