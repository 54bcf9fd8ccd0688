import { HcomError } from '../errors.ts';
import { coalesce } from '../util/coalesce.ts';
import { type Deferred, deferred } from '../util/waiting.ts';
import type { NewMessage } from './plan-send.ts';
import { post, type StoredMessage } from './post.ts';
import type { Store } from './store.ts';
import type { Transaction } from './transaction.ts';

// A batch holds the write lock until it commits, so both its count and its size are limited.
const BATCH_MESSAGES = 128;
const BATCH_CHARACTERS = 8 * 1024 * 1024;

/** Sends in call order. Sends made while a commit is under way share the next one. */
export class Outbox {
  readonly #store: Store;
  readonly #queue: { draft: NewMessage; outcome: Deferred<StoredMessage> }[] = [];
  /** Resolves once every send so far has been committed or has failed. */
  readonly flush = coalesce(async () => {
    while (this.#queue.length > 0) await this.#commitBatch();
  });

  constructor(store: Store) {
    this.#store = store;
  }

  send(draft: NewMessage): Promise<StoredMessage> {
    const outcome = deferred<StoredMessage>();
    this.#queue.push({ draft, outcome });
    this.flush();
    return outcome.promise;
  }

  async #commitBatch(): Promise<void> {
    let characters = 0;
    const overflow = this.#queue.findIndex(({ draft }, index) => {
      characters += draft.text.length;
      return index >= BATCH_MESSAGES || characters > BATCH_CHARACTERS;
    });
    const batch = this.#queue.splice(0, overflow < 0 ? this.#queue.length : overflow);
    const drafts = batch.map(({ draft }) => draft);
    const committed = deferred();
    const write = (tx: Transaction) => {
      tx.onCommit(committed.resolve);
      return post(tx, drafts);
    };
    const synced = this.#store.write(write, { durable: true }).then(
      (results) => {
        for (const [index, result] of results.entries()) {
          if (result instanceof HcomError) batch[index]?.outcome.reject(result);
          else batch[index]?.outcome.resolve(result);
        }
      },
      (error) => {
        for (const { outcome } of batch) outcome.reject(error);
      },
    );
    // The next batch is written while this one syncs.
    await Promise.race([committed.promise, synced]);
  }
}
