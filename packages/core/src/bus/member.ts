import type { StandardSchemaV1 } from '@standard-schema/spec';
import { HcomError } from '../errors.ts';
import type { EventFilter } from '../events.ts';
import { checkId, checkMessage, type Message, type SendOptions } from '../mail/message.ts';
import { foldName } from '../mail/names.ts';
import { parkedError } from '../store/deliveries.ts';
import type { Outbox } from '../store/outbox.ts';
import type { Store } from '../store/store.ts';
import {
  listSubscriptions,
  publish,
  type Subscription,
  subscribe,
  unsubscribe,
} from '../store/subscriptions.ts';
import { loadDeliveries } from '../store/trace.ts';
import { notOwner, topics } from '../store/transaction.ts';
import type { Abortable } from '../util/waiting.ts';
import { ask } from './ask.ts';
import { resolveFilter } from './event-stream.ts';
import {
  acknowledge,
  type InboxMessage,
  type InboxOptions,
  notifyOwner,
  readInbox,
  takeBack,
} from './inbox.ts';
import { fetchMail, readPart } from './retrieval.ts';
import { askFor } from './typed-ask.ts';

export interface Sent {
  id: number;
  /** Everyone that the addresses stood for. */
  to: string[];
  /** Resolves once every recipient has it: for an agent, once its model does. Rejects if it is parked. */
  delivered(options?: Abortable): Promise<void>;
}

export interface AskOptions extends Abortable, Pick<SendOptions, 'thread'> {}

export interface TypedAskOptions<Value> extends AskOptions {
  /** A valibot schema, or any other Standard Schema. */
  schema: StandardSchemaV1<unknown, Value>;
  /** How often an invalid answer goes back. The default is 2. */
  corrections?: number;
}

/** Sends, asks and subscribes under one name. */
export class Member {
  readonly name: string;
  /** This is an agent, and the process runs inside it. */
  readonly hosted: boolean;
  protected readonly store: Store;
  readonly #outbox: Outbox;

  /** @internal */
  constructor(store: Store, outbox: Outbox, name: string, hosted = false) {
    this.name = name;
    this.hosted = hosted;
    this.store = store;
    this.#outbox = outbox;
  }

  /**
   * Sends to names, tags or `all`. Once this resolves, the message survives any crash.
   *
   * @example
   * ```ts
   * const sent = await me.send('luna', 'The build is green.');
   * await sent.delivered();
   * ```
   */
  async send(to: string | readonly string[], text: string, options: SendOptions = {}): Promise<Sent> {
    const addresses = (Array.isArray(to) ? to : [to]).map(foldName);
    if (addresses.length === 0)
      throw new HcomError('invalid', 'The message has no recipient.', { fix: 'Name one, or use @all.' });
    const { intent, replyTo, thread, key } = options;
    checkMessage(text, options);
    const { id, to: names } = await this.#outbox.send({
      from: this.name,
      to: addresses,
      text,
      intent,
      replyTo,
      thread,
      key,
    });
    return { id, to: names, delivered: (options) => this.#delivered(id, options) };
  }

  /**
   * Sends a request, and returns its reply with a `value` that fits the schema. An invalid answer goes back
   * to the agent with its problems, `corrections` times.
   *
   * @example
   * ```ts
   * import * as v from 'valibot';
   *
   * const schema = v.object({ safe: v.boolean() });
   * const { value } = await me.ask('luna', 'Is it safe to merge?', { schema });
   * console.log(value.safe);
   * ```
   */
  ask<Value>(to: string, text: string, options: TypedAskOptions<Value>): Promise<Message & { value: Value }>;
  /**
   * Sends a request and returns its reply. Rejects if the agent's turn fails, it stops, or it will not
   * answer. While the request is undelivered, it waits out an outage of the model's API.
   *
   * @example
   * ```ts
   * const reply = await me.ask('luna', 'Review src/auth.ts');
   * console.log(reply.text);
   * ```
   */
  ask(to: string, text: string, options?: AskOptions): Promise<Message>;
  async ask(to: string, text: string, options: Partial<TypedAskOptions<unknown>> = {}): Promise<Message> {
    const { schema, corrections = 2, signal, thread } = options;
    checkMessage(text, { thread });
    if (!(Number.isInteger(corrections) && corrections >= 0))
      throw new HcomError('invalid', '`corrections` must be a whole number from 0.');
    // Earlier sends must be stored first, to keep this sender's order.
    await this.#outbox.flush();
    const once = (question: string) => ask(this.store, this, foldName(to), question, { signal, thread });
    return schema ? askFor(once, text, schema, corrections) : once(text);
  }

  /**
   * Returns one part of any message, in a form that a shell tool will not cut or alter. It marks nothing as
   * delivered.
   */
  read(id: number, part = 1): Promise<string> {
    return readPart(this.store, this, id, part);
  }

  /**
   * Inside an agent, waits for mail and returns it as `read` does. The host marks it as delivered once the
   * model has seen it.
   */
  async fetch(options: Abortable = {}): Promise<string> {
    if (!this.hosted)
      throw new HcomError('invalid', 'Only an agent fetches its mail.', {
        fix: 'Use bus.join(name) and its inbox().',
      });
    return fetchMail(this.store, this.name, options);
  }

  /** Marks a message to this member as delivered. The `explicit` ack policy waits for this. */
  async ack(id: number): Promise<void> {
    checkId(id);
    await this.store.write(async (tx) => {
      await acknowledge(tx, this.name, id);
      await notifyOwner(tx, this.name);
    });
  }

  /**
   * Has other members' matching events sent here as mail. The default type is `status`.
   *
   * @example
   * ```ts
   * await me.subscribe({ members: ['luna'], statuses: ['idle'] }, { once: true });
   * ```
   */
  async subscribe(filter: EventFilter, { once = false } = {}): Promise<Subscription> {
    const resolved = await this.store.read((db) => resolveFilter(db, filter));
    return this.store.write((tx) => subscribe(tx, this.name, resolved, once), { durable: true });
  }

  /** Ends one of this member's subscriptions, by the id that `subscribe` returned. */
  unsubscribe(id: number): Promise<void> {
    return this.store.write((tx) => unsubscribe(tx, this.name, id));
  }

  /** Lists this member's subscriptions. */
  async subscriptions(): Promise<Subscription[]> {
    return (await this.store.read(listSubscriptions)).filter(({ member }) => member === this.name);
  }

  async #delivered(id: number, { signal }: Abortable = {}): Promise<void> {
    const check = async () => {
      const deliveries = await this.store.read((db) => loadDeliveries(this.store.backend, db, id));
      const parked = deliveries.find(({ state }) => state === 'parked');
      if (parked) throw parkedError(id, parked.to, parked.reason);
      return deliveries.every(({ state }) => state === 'delivered');
    };
    await this.store.until(check, { signal });
  }
}

/** A member whose name this process owns, and whose mail it reads. */
export class JoinedMember extends Member implements AsyncDisposable {
  #left = false;

  /** Whether it has given up the name. */
  get left(): boolean {
    return this.#left;
  }

  /** Marks a message as delivered. It rejects if this process no longer owns the name. */
  override async ack(id: number): Promise<void> {
    checkId(id);
    await this.store.write(async (tx) => {
      if (this.#left) throw notOwner(this.name);
      await tx.requireOwnership(this.name);
      await acknowledge(tx, this.name, id);
    });
  }

  /**
   * Streams this member's mail, oldest first, until it leaves or the bus closes. A message that is not
   * acknowledged comes again in the next `inbox()`.
   *
   * @example
   * ```ts
   * const lead = await bus.join('lead');
   * for await (const message of lead.inbox()) {
   *   console.log(message.text);
   *   await message.ack();
   * }
   * ```
   */
  inbox(options: InboxOptions = {}): AsyncGenerator<InboxMessage> {
    return readInbox(this.store, this, options);
  }

  /** Gives up the name. Its mail waits for whoever joins under it next. */
  async leave(): Promise<void> {
    await this.store.eventually(async (tx) => {
      // The name may since have been joined again, by this process too.
      if (this.#left) return;
      tx.onCommit(() => {
        this.#left = true;
      });
      tx.notify(tx.backend.ownerId, topics.changed(this.name));
      const left = await tx.db
        .updateTable('members')
        .set({ host: null, status: 'stopped' })
        .where('name', '=', this.name)
        .where('host', '=', tx.backend.ownerId)
        .executeTakeFirst();
      if (!left.numUpdatedRows) return;
      await takeBack(tx, this.name);
      await publish(tx, [{ type: 'status', member: this.name, status: 'stopped' }]);
    });
  }

  /** Leaves at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.leave();
  }
}
