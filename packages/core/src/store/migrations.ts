import { type ColumnDefinitionBuilder, type CreateTableBuilder, sql } from 'kysely';
import { HcomError } from '../errors.ts';
import type { Backend } from './backend.ts';
import type { Db } from './schema.ts';

type Migration = (db: Db, columns: Backend['columns']) => Promise<void>;
type Table = CreateTableBuilder<string, string>;

const required = (column: ColumnDefinitionBuilder) => column.notNull();
const counter = (column: ColumnDefinitionBuilder) => column.notNull().defaultTo(0);

const createTables: Migration = async (db, { id, text, bytes, keyed }) => {
  const add =
    (type: 'text' | 'bigint', names: string, build?: typeof required) =>
    (table: Table): Table =>
      names
        .split(' ')
        .reduce((built, name) => built.addColumn(name, type === 'text' ? text : type, build), table);
  const table = (name: string): Table => db.schema.createTable(name);
  const index = (on: string, ...columns: string[]) =>
    db.schema
      .createIndex([on, ...columns].join('_'))
      .on(on)
      .columns(columns);
  const undelivered = sql<boolean>`state <> 'delivered'`;
  const open = sql<boolean>`state = 'open'`;
  const statements = [
    table('format')
      .$call(add('bigint', 'version', required))
      .$call(add('bigint', 'pruned', counter)),
    table('members')
      .addColumn('name', text, (column) => column.primaryKey())
      .$call(add('text', 'status', required))
      .$call(add('text', 'tool tag host machine reason route route_reason session_id cwd transcript parent'))
      .$call(add('bigint', 'hops input_tokens output_tokens', counter)),
    index('members', 'host'),
    index('members', 'tag'),
    index('members', 'session_id'),
    table('messages')
      .addColumn('id', ...id)
      .$call(add('text', 'sender intent', required))
      .$call(add('text', 'thread key'))
      .$call(add('bigint', 'reply_to'))
      .$call(add('bigint', 'hops automatic quiet at', required))
      .addColumn('body', bytes, required),
    index('messages', 'key', 'sender').unique().where(sql<boolean>`key is not null`),
    table('deliveries')
      .$call(add('bigint', 'message_id attempts', required))
      .$call(add('text', 'recipient state token', required))
      .$call(add('text', 'route reason'))
      .addPrimaryKeyConstraint('deliveries_key', ['message_id', 'recipient'])
      .modifyEnd(keyed),
    index('deliveries', 'recipient', 'message_id').where(undelivered),
    table('requests')
      .$call(add('bigint', 'message_id', required))
      .$call(add('text', 'asker asked state', required))
      .$call(add('bigint', 'reminder_id reply_id'))
      .$call(add('text', 'waiter reason'))
      .addPrimaryKeyConstraint('requests_key', ['message_id', 'asked']),
    index('requests', 'asked').where(open),
    index('requests', 'asker', 'message_id'),
    table('events')
      .addColumn('id', ...id)
      .$call(add('bigint', 'at', required))
      .$call(add('text', 'type member data', required))
      .$call(add('bigint', 'message_id')),
    index('events', 'message_id').where(sql<boolean>`message_id is not null`),
    table('edits')
      .$call(add('text', 'file member', required))
      .$call(add('bigint', 'at warned_at', required))
      .addPrimaryKeyConstraint('edits_key', ['file', 'member']),
    table('subscriptions')
      .addColumn('id', ...id)
      .$call(add('text', 'member filter', required))
      .$call(add('bigint', 'once', required)),
    table('commands')
      .addColumn('id', ...id)
      .$call(add('text', 'member host command', required))
      .$call(add('text', 'result'))
      .$call(add('bigint', 'at', required)),
  ];
  for (const statement of statements) await statement.execute();
  await db.insertInto('format').values({ version: 0 }).execute();
  await db.insertInto('members').values({ name: 'user', status: 'stopped' }).execute();
};

/** Never change a released migration. Add a new one, which also raises the format's version. */
const MIGRATIONS: readonly Migration[] = [createTables];
export const FORMAT_VERSION = MIGRATIONS.length;

/** `beforeCreating` is called only for a store that has no tables, and may refuse it by throwing. */
export async function migrate(backend: Backend, beforeCreating: () => void): Promise<void> {
  const missing = async (db: Db) => {
    const version = (await backend.exists(db))
      ? (await db.selectFrom('format').select('version').executeTakeFirstOrThrow()).version
      : 0;
    if (version > FORMAT_VERSION)
      throw new HcomError(
        'store',
        `The store at ${backend.location} was written by a newer hcom-grok (format ${version}; this one reads ${FORMAT_VERSION}).`,
        { fix: 'Upgrade hcom-grok.' },
      );
    return MIGRATIONS.slice(version);
  };
  if ((await missing(backend.db)).length === 0) return;
  await backend.transact(async (db) => {
    // Another process may have migrated while this one waited for the lock.
    const migrations = await missing(db);
    if (migrations.length === MIGRATIONS.length) {
      beforeCreating();
      await backend.create?.(db);
    }
    for (const migration of migrations) await migration(db, backend.columns);
    await db.updateTable('format').set({ version: FORMAT_VERSION }).execute();
    return undefined;
  });
}
