import type { ColumnDataType, ColumnDefinitionBuilder, Expression } from 'kysely';
import type { Db } from './schema.ts';

/** Used in place of a host's id, to notify every process that follows the event log. */
export const FOLLOWERS = 'followers';
/** The topic that a process gets after it could not listen for a while. It means that anything may have changed. */
export const ANYTHING = 'anything';

/** What must be done once a write has committed. */
export interface CommitEffects {
  /** For each process, the topics to notify it of. A notification may be lost, and a poll then finds the change. */
  readonly notifications: ReadonlyMap<string, ReadonlySet<string>>;
  /** Called as soon as the commit is confirmed, even if `transact` has already failed, and before any later job runs. */
  committed(): void;
}

/** All that differs between databases. The rest of the store is written once, on top of this. */
export interface Backend {
  /** For reads outside a transaction. */
  readonly db: Db;
  /** This process's id on the bus. */
  readonly ownerId: string;
  /** The store's path or URL, without any password. */
  readonly location: string;
  readonly columns: {
    /** Text that sorts by its bytes. */
    text: ColumnDataType | Expression<unknown>;
    bytes: ColumnDataType;
    /** The clause that ends `create table` for a table of small rows that are looked up by primary key. */
    keyed: Expression<unknown>;
    /** A generated primary key that is never reused. */
    id: [ColumnDataType, (column: ColumnDefinitionBuilder) => ColumnDefinitionBuilder];
  };

  /** Whether the store has its tables yet. */
  exists(db: Db): Promise<boolean>;
  /** Creates the objects that only this database needs. It runs before the first migration. */
  create?(db: Db): Promise<void>;
  /** Removes rows older than `before` from the tables that only this database has. */
  prune?(db: Db, before: number): Promise<void>;
  /**
   * Runs jobs in call order and with no other writer, so ids commit in order. `now` is the store's clock.
   * Resolves once others can see the result.
   */
  transact(job: (db: Db, now: number) => Promise<CommitEffects | undefined>): Promise<void>;
  /** The event log's position at the moment of the call. It may be a little earlier, but is never later. */
  logPosition(): Promise<number>;
  /** Resolves once all that this process has committed would survive a power loss. */
  sync(): Promise<void>;

  /** Registers this process as alive, and passes on the topics that other processes notify it of. Called once. */
  register(onNotify: (topic: string) => void): Promise<void>;
  /** A file descriptor. This process counts as alive for as long as any child holds it open. */
  lifeline?(): number | undefined;
  living(hosts: readonly string[], db: Db): Promise<Set<string>>;
  /** Starts or stops receiving the notifications that are sent to `FOLLOWERS`. */
  follow(following: boolean): Promise<void>;

  close(): Promise<void>;
}
