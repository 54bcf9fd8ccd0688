import type { ColumnDataType, ColumnDefinitionBuilder, Expression } from 'kysely';
import type { Db } from './schema.ts';

/** Rings every process that follows the event log, in place of one host. */
export const FOLLOWERS = 'followers';
/** Heard in place of whatever was rung while this process could not listen. */
export const ANYTHING = 'anything';

/** What a write leaves to be done when it commits. */
export interface Aftermath {
  /** Topics by the process to be told of them. A ring may be dropped: a poll backs it up. */
  readonly rings: ReadonlyMap<string, ReadonlySet<string>>;
  /** Called once the commit is known of, even if `transact` gave up on it, and before any later job runs. */
  committed(): void;
}

/** All that differs between databases. The rest of the store is written once, on top of this. */
export interface Backend {
  /** For reads outside a transaction. */
  readonly db: Db;
  /** This process's id on the bus. */
  readonly host: string;
  /** Where the store is, fit to print. */
  readonly location: string;
  readonly columns: {
    /** Text that sorts by its bytes. */
    text: ColumnDataType | Expression<unknown>;
    bytes: ColumnDataType;
    /** Ends the definition of a table of small rows that are found by their primary key. */
    keyed: Expression<unknown>;
    /** A generated primary key that is never reused. */
    id: [ColumnDataType, (column: ColumnDefinitionBuilder) => ColumnDefinitionBuilder];
  };

  /** Whether the store has its tables yet. */
  exists(db: Db): Promise<boolean>;
  /** Makes what only this database needs, before the first migration. */
  create?(db: Db): Promise<void>;
  /** Removes what only this database keeps, from before that time. */
  prune?(db: Db, before: number): Promise<void>;
  /**
   * Runs jobs in call order and with no other writer, so ids commit in order. `now` is the store's clock.
   * Resolves once others can see the result.
   */
  transact(job: (db: Db, now: number) => Promise<Aftermath | undefined>): Promise<void>;
  /** The event log's position at the moment of the call, however long the answer takes. It is never too late. */
  logPosition(): Promise<number>;
  /** Resolves once all that this process has committed would survive a power loss. */
  sync(): Promise<void>;

  /** Makes this process count as living, and passes it the topics that others ring. Called once. */
  appear(onRing: (topic: string) => void): Promise<void>;
  /** A file descriptor that keeps this process counting as living while any child holds it. */
  lifeline?(): number | undefined;
  living(hosts: readonly string[], db: Db): Promise<Set<string>>;
  /** Starts or stops receiving what is rung for `FOLLOWERS`. */
  follow(following: boolean): Promise<void>;

  close(): Promise<void>;
}
