import { closeSync, fdatasync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Kysely, sql } from 'kysely';
import { coalesce } from '../../util/coalesce.ts';
import type { Backend } from '../backend.ts';
import type { Tables } from '../schema.ts';
import { loadSqlite } from './addon.ts';
import { sqliteDialect, transactionsOf, whenUnlocked } from './driver.ts';
import { requireLocalDisk, sameFileCheck } from './faults.ts';
import { WakePipes } from './wake-pipes.ts';

export const sqliteFile = (folder: string): string => join(folder, 'bus.db');

export async function openSqlite(folder: string, host: string): Promise<Backend> {
  const Database = loadSqlite();
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  requireLocalDisk(folder);
  const pipes = new WakePipes(folder, host);
  const location = sqliteFile(folder);
  const database = new Database(location, { timeout: 0 });
  // SQLite would sync inside the write lock, on this thread. `sync` below does it outside both.
  await whenUnlocked(() =>
    database.exec('pragma journal_mode = wal; pragma synchronous = normal; pragma checkpoint_fullfsync = on'),
  );
  // An insert of many rows would otherwise keep its undo log in a file.
  database.exec('pragma temp_store = memory');
  // Mail to many members touches the same pages again and again, and a longer log copies each back once.
  database.exec('pragma wal_autocheckpoint = 8000');
  // The default would let each host grow by 16 MB, to hold pages that the system caches anyway.
  database.exec('pragma cache_size = -2000');
  const db = new Kysely<Tables>({ dialect: sqliteDialect(database) });
  const inTransaction = transactionsOf(database);
  const requireSameFile = sameFileCheck(location);
  let log: number | undefined;

  return {
    db,
    ownerId: host,
    location,
    columns: {
      text: 'text',
      bytes: 'blob',
      keyed: sql`without rowid`,
      id: ['integer', (column) => column.primaryKey().autoIncrement()],
    },
    exists: async (db) =>
      (await sql`select 1 from sqlite_master where name = 'format'`.execute(db)).rows.length > 0,
    transact: (job) =>
      db.connection().execute(async (connection) => {
        requireSameFile();
        const effects = await inTransaction(() => job(connection, Date.now()));
        for (const [other, topics] of effects?.notifications ?? [])
          if (other !== host) pipes.notify(other, [...topics]);
        effects?.committed();
      }),
    // Kysely would run this a moment later, by when another process may have written.
    logPosition: () =>
      whenUnlocked(() => database.prepare('select coalesce(max(id), 0) from events').pluck().get() as number),
    sync: coalesce(() => {
      log ??= openSync(`${location}-wal`, 'r+');
      return promisify(fdatasync)(log);
    }),
    register: (onNotify) => pipes.register(onNotify),
    lifeline: () => pipes.lifeline,
    living: async (hosts) => new Set(hosts.filter((other) => pipes.lives(other))),
    follow: async (following) => pipes.follow(following),
    async close() {
      pipes.close();
      await db.destroy();
      if (log !== undefined) closeSync(log);
    },
  };
}
