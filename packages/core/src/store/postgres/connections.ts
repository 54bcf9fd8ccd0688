import { Socket } from 'node:net';
import { Kysely, PostgresDialect, type PostgresPool, type PostgresPoolClient } from 'kysely';
import type { Client, ClientBase, ClientConfig, Pool, PoolClient } from 'pg';
import { logError } from '../../log.ts';
import { requireLazily } from '../../process/require.ts';
import { within } from '../../util/waiting.ts';
import type { Db, Tables } from '../schema.ts';

export const SCHEMA = 'hcom_grok';

const CONNECT_MS = 5000;
const ANSWER_MS = 10_000;
const GOODBYE_MS = 500;
const POOL_SIZE = 3;
const PREPARED_STATEMENTS = 300;

/**
 * These settings make the server drop a client that goes silent while it holds the writers' lock. The idle timeout
 * covers silence between statements, and the TCP settings cover silence within one. `lock_timeout` is shorter than
 * `ANSWER_MS`, so that a long wait for the lock is not mistaken for a dead connection.
 */
const SESSION = `
  set search_path = ${SCHEMA};
  set idle_in_transaction_session_timeout = '5s';
  set tcp_keepalives_idle = 3; set tcp_keepalives_interval = 1; set tcp_keepalives_count = 3;
  set tcp_user_timeout = '6s';
  set lock_timeout = '8s';
  select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'`;

/** All of one bus's connections to the server. Each has a timeout, and none keeps an idle process alive. */
export class Connections {
  readonly db: Db;
  readonly #pg: typeof import('pg') = requireLazily('pg');
  readonly #config: ClientConfig;
  readonly #pool: Pool;
  readonly #sockets = new Set<Socket>();
  readonly #statementNames = new Map<string, string>();

  constructor(url: string) {
    const types = new this.#pg.TypeOverrides();
    // Ids, times and counts all stay far below 2^53.
    types.setTypeParser(this.#pg.types.builtins.INT8, Number);
    this.#config = {
      connectionString: withStandardSslModes(url),
      fallback_application_name: 'hcom-grok',
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: ANSWER_MS,
      types,
      stream: () => this.#socket(),
    };
    this.#pool = new this.#pg.Pool({
      ...this.#config,
      max: POOL_SIZE,
      allowExitOnIdle: true,
      onConnect: setUp,
    });
    this.#pool.on('error', logBreak);
    const pool: PostgresPool = {
      connect: async () => this.#lend(await this.#pool.connect()),
      end: async () => {},
    };
    this.db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
  }

  /** A connection outside the pool, which gives up on an answer after that long. */
  async dedicated(answerMs: number): Promise<Client> {
    const client = new this.#pg.Client({ ...this.#config, query_timeout: answerMs });
    try {
      await client.on('error', logBreak).connect();
      await setUp(client);
      return client;
    } catch (error) {
      client.end();
      throw error;
    }
  }

  async close(): Promise<void> {
    await within(GOODBYE_MS, this.#pool.end());
    for (const socket of this.#sockets) socket.destroy();
  }

  #socket(): Socket {
    const socket = new Socket();
    this.#sockets.add(socket);
    // An unreachable server would never close its side, so the socket does not wait for that.
    socket.once('finish', () => socket.destroy());
    return socket.once('close', () => this.#sockets.delete(socket));
  }

  /** After any failure the connection is dropped, which also rolls back whatever it had begun. */
  #lend(client: PoolClient): PostgresPoolClient {
    let failure: Error | undefined;
    const query = async (text: string, parameters: readonly unknown[]) => {
      if (failure) throw failure;
      try {
        const name = parameters.length > 0 ? this.#nameOf(text) : undefined;
        const results = await client.query({ name, text, values: parameters.map(storable) });
        // Several statements give several results.
        return [results].flat().at(-1);
      } catch (error) {
        failure = error as Error;
        throw error;
      }
    };
    return { query: query as unknown as PostgresPoolClient['query'], release: () => client.release(failure) };
  }

  /** A named statement is parsed once on each connection. */
  #nameOf(text: string): string | undefined {
    const names = this.#statementNames;
    if (!names.has(text) && names.size < PREPARED_STATEMENTS) names.set(text, `s${names.size}`);
    return names.get(text);
  }
}

/** Logging is enough here, because the next query on the connection fails too. */
const logBreak = logError('connected to the server');

/** Makes `sslmode` mean what it does in PostgreSQL's manual. `no-verify` is the driver's own, and needs its own rules. */
function withStandardSslModes(text: string): string {
  const url = new URL(text);
  const { searchParams } = url;
  if (
    !searchParams.has('sslmode') ||
    searchParams.get('sslmode') === 'no-verify' ||
    searchParams.has('uselibpqcompat')
  )
    return text;
  url.search += '&uselibpqcompat=true';
  return url.href;
}

async function setUp(client: ClientBase): Promise<void> {
  await client.on('error', logBreak).query(SESSION);
}

/** PostgreSQL's text cannot hold NUL. Bodies are bytes and events are JSON, so this alters only labels. */
const storable = (value: unknown) => (typeof value === 'string' ? value.replaceAll('\0', '\uFFFD') : value);
