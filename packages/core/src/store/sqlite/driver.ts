import { setTimeout as sleep } from 'node:timers/promises';
import type { Database, Statement } from 'better-sqlite3';
import {
  type CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  type Driver,
  type QueryResult,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
} from 'kysely';
import { codeOf } from '../../errors.ts';

const LOCK_PATIENCE_MS = 30_000;
const CACHED_STATEMENTS = 200;

/** Waits for another process's lock without blocking the event loop, which may be relaying a user's keystrokes. */
export async function whenUnlocked<T>(attempt: () => T): Promise<T> {
  for (let waited = 0; ; ) {
    try {
      return attempt();
    } catch (error) {
      if (!codeOf(error).startsWith('SQLITE_BUSY') || waited > LOCK_PATIENCE_MS) throw error;
      const pause = 1 + Math.random() * Math.min(waited / 4, 20);
      waited += pause;
      await sleep(pause);
    }
  }
}

/** Runs a job with the write lock, which it takes at the start. The caller holds the one connection. */
export function transactionsOf(database: Database): <T>(job: () => Promise<T>) => Promise<T> {
  const begin = database.prepare('begin immediate');
  const commit = database.prepare('commit');
  return async (job) => {
    await whenUnlocked(() => begin.run());
    try {
      const result = await job();
      commit.run();
      return result;
    } finally {
      // A full disk rolls back by itself, and a second rollback would hide that cause.
      if (database.inTransaction) database.exec('rollback');
    }
  };
}

type Run = (parameters: readonly unknown[]) => QueryResult<unknown>;

function runnerOf(statement: Statement): Run {
  if (!statement.reader)
    return (parameters) => ({ rows: [], numAffectedRows: BigInt(statement.run(parameters).changes) });
  // The addon makes arrays much faster than objects.
  const names = statement
    .raw()
    .columns()
    .map(({ name }) => name);
  const toRow = (values: unknown[]) => {
    const row: Record<string, unknown> = {};
    names.forEach((name, index) => {
      row[name] = values[index];
    });
    return row;
  };
  return (parameters) => ({ rows: (statement.all(parameters) as unknown[][]).map(toRow) });
}

const useTransact = () => Promise.reject(new Error('Write with Backend.transact.'));

/** Unlike Kysely's own driver, this one reuses statements and never blocks on a lock. */
class SqliteDriver implements Driver, DatabaseConnection {
  readonly #database: Database;
  readonly #statements = new Map<string, Run>();
  readonly #queue: (() => void)[] = [];
  #inUse = false;

  constructor(database: Database) {
    this.#database = database;
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<DatabaseConnection> {
    if (this.#inUse) await new Promise<void>((resolve) => this.#queue.push(resolve));
    this.#inUse = true;
    return this;
  }

  async releaseConnection(): Promise<void> {
    const next = this.#queue.shift();
    if (next) next();
    else this.#inUse = false;
  }

  readonly beginTransaction = useTransact;
  readonly commitTransaction = useTransact;
  readonly rollbackTransaction = useTransact;

  executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    return whenUnlocked(() => this.#prepare(sql)(parameters) as QueryResult<Row>);
  }

  async *streamQuery<Row>(query: CompiledQuery): AsyncIterableIterator<QueryResult<Row>> {
    yield await this.executeQuery(query);
  }

  async destroy(): Promise<void> {
    await this.acquireConnection();
    this.#database.close();
    await this.releaseConnection();
  }

  #prepare(sql: string): Run {
    const cached = this.#statements.get(sql);
    if (cached) return cached;
    if (this.#statements.size >= CACHED_STATEMENTS) this.#statements.clear();
    const statement = runnerOf(this.#database.prepare(sql));
    this.#statements.set(sql, statement);
    return statement;
  }
}

export const sqliteDialect = (database: Database): Dialect => ({
  createDriver: () => new SqliteDriver(database),
  createAdapter: () => new SqliteAdapter(),
  createQueryCompiler: () => new SqliteQueryCompiler(),
  createIntrospector: (db) => new SqliteIntrospector(db),
});
