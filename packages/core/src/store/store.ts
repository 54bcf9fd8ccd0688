import { HcomError } from '../errors.ts';
import { type Log, logError } from '../log.ts';
import { type Abortable, Pulse } from '../util/waiting.ts';
import { ANYTHING, type Backend, FOLLOWERS } from './backend.ts';
import { compiled } from './compiled.ts';
import { findHostChanges, hostChangesMatter, publishHostChange } from './lost-hosts.ts';
import { type Db, UNDELIVERED } from './schema.ts';
import { isOutage, storeError } from './store-error.ts';
import { Transaction, topics } from './transaction.ts';

/** The interval of the poll that finds a change whose notification was lost. */
export const BACKSTOP_MS = 2000;
/** How soon a waiter tries again during an outage. */
const RETRY_MS = 500;

const ownedWithMail = compiled((db, host: string) =>
  db
    .selectFrom('members')
    .select('name')
    .where('host', '=', host)
    .where(({ exists, selectFrom }) =>
      exists(
        selectFrom('deliveries').select('recipient').whereRef('recipient', '=', 'name').where(UNDELIVERED),
      ),
    ),
);

/** Reads, writes, and waiting for what other processes write. */
export class Store {
  readonly backend: Backend;
  readonly log: Log;
  readonly #maxHops: number;
  readonly #watchers = new Map<string, Set<() => void>>();
  readonly #writes = new Set<Promise<unknown>>();
  #registered: Promise<void> | undefined;
  #following: Promise<void> | undefined;
  #backstop: NodeJS.Timeout | undefined;
  #polling = false;
  #closed = false;

  constructor(backend: Backend, maxHops: number, log: Log) {
    this.backend = backend;
    this.log = log;
    this.#maxHops = maxHops;
  }

  get closed(): boolean {
    return this.#closed;
  }

  async read<T>(job: (db: Db) => Promise<T>): Promise<T> {
    if (!this.#closed) {
      try {
        return await job(this.backend.db);
      } catch (error) {
        if (!this.#closed) throw storeError(error, this.backend.location);
      }
    }
    throw new HcomError('closed', 'The bus is closed.', { fix: 'Open another with openBus.' });
  }

  /**
   * Every write survives a crash of the process, and a durable one also survives a power loss. Other processes
   * are notified at the commit, without waiting for the sync to disk.
   */
  write<T>(job: (tx: Transaction) => Promise<T>, { durable = false } = {}): Promise<T> {
    const write = this.read(async () => {
      let result!: T;
      await this.backend.transact(async (db, now) => {
        const tx = new Transaction(db, now, this.backend, this.#maxHops);
        result = await job(tx);
        await tx.writeLog();
        tx.onCommit(() => {
          for (const host of [this.backend.ownerId, FOLLOWERS])
            for (const topic of tx.notifications.get(host) ?? []) this.#notify(topic);
        });
        return tx;
      });
      if (durable) await this.backend.sync();
      return result;
    });
    const forget = () => this.#writes.delete(write);
    this.#writes.add(write);
    write.then(forget, forget);
    return write;
  }

  /**
   * Runs a cleanup job that is safe to repeat, and resolves after the first attempt. During an outage the job is
   * retried in the background. Any other failure is logged, and the job is dropped.
   */
  async eventually(job: (tx: Transaction) => Promise<unknown>): Promise<void> {
    await this.write(job).catch((error) => {
      logError('clearing up in the store')(error);
      if (isOutage(error)) setTimeout(() => this.eventually(job), RETRY_MS).unref();
    });
  }

  /** Registers this process as alive. Call it before the process takes a name. */
  register(): Promise<void> {
    this.#registered ??= this.read(() => this.backend.register((topic) => this.#onNotify(topic))).catch(
      (error) => {
        this.#registered = undefined;
        throw error;
      },
    );
    return this.#registered;
  }

  /** Calls back whenever the topic may have changed. It keeps the process alive until the returned function is called. */
  watch(topic: string, callback: () => void): () => void {
    const callbacks = this.#watchers.get(topic) ?? new Set();
    this.#watchers.set(topic, callbacks.add(callback));
    if (!this.#closed) this.#backstop ??= setInterval(() => this.#poll(), BACKSTOP_MS);
    return () => {
      if (callbacks.delete(callback) && callbacks.size === 0) this.#watchers.delete(topic);
      if (this.#watchers.size === 0) this.#stopPolling();
    };
  }

  /**
   * Runs `check` now and whenever one of the topics may have changed, until it returns a truthy value. It waits
   * out an outage, and rejects with any other error.
   */
  async until<T>(
    check: () => Promise<T | undefined | false>,
    { signal, on = [topics.log] }: Abortable & { on?: readonly string[] } = {},
  ): Promise<T> {
    const pulse = new Pulse();
    const stops = on.map((topic) => this.watch(topic, () => pulse.fire()));
    const patientCheck = async () => {
      if (on.includes(topics.log)) await this.#follow();
      return check();
    };
    let retry: NodeJS.Timeout | undefined;
    const outlastOutage = (error: unknown): undefined => {
      if (!isOutage(error)) throw error;
      logError('waiting on the store')(error);
      clearTimeout(retry);
      retry = setTimeout(() => pulse.fire(), RETRY_MS).unref();
    };
    try {
      return (await pulse.until(() => patientCheck().catch(outlastOutage), { signal })) as T;
    } finally {
      clearTimeout(retry);
      for (const stop of stops) stop();
    }
  }

  /** Publishes the stop of members whose host was killed. It never rejects, so that it cannot fail a read. */
  async noteLostHosts(): Promise<void> {
    try {
      if ((await this.read((db) => findHostChanges(this.backend, db))).length === 0) return;
      await this.write(async (tx) => {
        // Another process may have published them while this one waited for the lock.
        for (const { member, running } of await findHostChanges(this.backend, tx.db))
          await publishHostChange(tx, member, running);
      });
    } catch (error) {
      logError('looking for lost hosts')(error);
    }
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    while (this.#writes.size > 0) await Promise.allSettled(this.#writes);
    this.#closed = true;
    this.#stopPolling();
    this.#notify(ANYTHING);
    await this.backend.close();
    this.log.close();
  }

  #follow(): Promise<void> {
    this.#following ??= this.register()
      .then(() => this.read(() => this.backend.follow(true)))
      .catch((error) => {
        this.#following = undefined;
        throw error;
      });
    return this.#following;
  }

  #notify(topic: string): void {
    if (topic === ANYTHING) for (const watched of [...this.#watchers.keys()]) this.#notify(watched);
    else for (const callback of [...(this.#watchers.get(topic) ?? [])]) callback();
  }

  /**
   * Unsubscribes from the log at the first notification that nobody is waiting for. It does not do so when a wait
   * ends, because another usually follows.
   */
  #onNotify(topic: string): void {
    this.#notify(topic);
    if (topic !== topics.log || this.#watchers.has(topic) || !this.#following) return;
    this.#following = undefined;
    this.backend.follow(false).catch(logError('unsubscribing from events'));
  }

  #stopPolling(): void {
    clearInterval(this.#backstop);
    this.#backstop = undefined;
  }

  async #poll(): Promise<void> {
    this.#notify(topics.log);
    this.#notify(topics.commands);
    if (this.#polling) return;
    this.#polling = true;
    try {
      const { ownerId: host } = this.backend;
      for (const { name } of await this.read((db) => ownedWithMail(db, host)))
        this.#notify(topics.changed(name));
      if (this.#watchers.has(topics.log) || (await this.read((db) => hostChangesMatter(db, host))))
        await this.noteLostHosts();
    } catch (error) {
      logError('polling the store')(error);
    }
    this.#polling = false;
  }
}
