import type { Mailbox } from '../delivery/mailbox.ts';
import type { FinishedTurn } from '../delivery/replies.ts';
import { HcomError, hasCode } from '../errors.ts';
import type { Activity, NewEvent, Status, Usage } from '../events.ts';
import { logError } from '../log.ts';
import type { Mail } from '../mail/message.ts';
import { USER } from '../mail/names.ts';
import { noteEdit } from '../store/collisions.ts';
import {
  loadMail,
  loadTriedStates,
  type MailState,
  type Move,
  moveMail,
  releaseParked,
} from '../store/deliveries.ts';
import { type MemberPatch, updateMember } from '../store/members.ts';
import { postNotice } from '../store/post.ts';
import { failRequest, settleRequests } from '../store/requests.ts';
import type { Store } from '../store/store.ts';
import { isOutage } from '../store/store-error.ts';
import { publish } from '../store/subscriptions.ts';
import { type Transaction, topics } from '../store/transaction.ts';
import { coalesce } from '../util/coalesce.ts';

type Write = (tx: Transaction) => Promise<unknown>;

/** Thrown to roll back a claim on mail that someone else got to first. */
const CONTESTED = new HcomError('conflict', 'The mail is no longer pending.');

/** What one host has to write about one agent. Writes are kept, in order, until a write succeeds. */
export class AgentWriter implements Mailbox {
  readonly #store: Store;
  readonly #name: string;
  readonly #onDisowned: () => void;
  readonly #writes: (Write | Move)[] = [];
  /** How many of the writes are in a commit. */
  #writing = 0;
  #disowned = false;
  #state: { status: Status; reason?: string } = { status: 'starting' };
  #route: { route: string; reason: string } | undefined;
  #waiting: string | undefined;
  #storedReason: string | undefined;

  readonly flush = coalesce(async () => {
    const reason = this.#state.reason ?? this.#waiting;
    if (reason !== this.#storedReason) this.update({ reason: reason ?? null });
    this.#storedReason = reason;
    if (this.#writes.length > 0)
      await this.#store.write((tx) => this.#commit(tx)).catch((error) => this.#sift(error));
  });

  constructor(store: Store, name: string, onDisowned: () => void) {
    this.#store = store;
    this.#name = name;
    this.#onDisowned = onDisowned;
  }

  load(after: number, limit: number): Promise<Mail[]> {
    return this.#store.read((db) => loadMail(db, this.#name, { after, limit }));
  }

  states(through: number): Promise<MailState[]> {
    return this.#store.read((db) => loadTriedStates(db, this.#name, through));
  }

  async claim(move: Omit<Move, 'type'>, hops: number): Promise<boolean> {
    await this.flush();
    try {
      await this.#store.write(async (tx) => {
        await this.#fence(tx);
        const moved = await moveMail(tx, this.#name, { ...move, type: 'offered', from: ['pending'] });
        if (moved.length < move.ids.length) throw CONTESTED;
        await updateMember(tx.db, this.#name, { hops });
      });
    } catch (error) {
      if (error === CONTESTED) return false;
      throw error;
    }
    return true;
  }

  move(move: Move): void {
    if (move.type !== 'delivered')
      this.#store.log.write(`${this.#name}: mail ${move.ids.join()} is ${move.type}`);
    const last = this.#writes.length > this.#writing ? this.#writes.at(-1) : undefined;
    // A batch gets its receipt all at once, and is written with one statement.
    if (typeof last === 'object' && last.type === 'delivered' && move.type === 'delivered')
      last.ids = [...last.ids, ...move.ids];
    else this.#writes.push(move);
  }

  finish(turn: FinishedTurn): void {
    this.#writes.push((tx) => settleRequests(tx, this.#name, turn));
  }

  prompted(): void {
    this.update({ hops: 0 });
    this.#writes.push(async (tx) => {
      if ((await releaseParked(tx, this.#name)).length > 0)
        tx.notify(tx.backend.ownerId, topics.changed(this.#name));
    });
  }

  waiting(reason: string | undefined): void {
    this.#waiting = reason;
  }

  reportOutage(description: string): void {
    const text = `Mail for ${this.#name} is waiting, because ${description}. It is tried again by itself; \`hcom-grok retry ${this.#name}\` tries at once.`;
    this.#writes.push((tx) => postNotice(tx, USER, text));
  }

  /** Returns whether anything changed. */
  setRoute(route: string, reason: string): boolean {
    if (route === this.#route?.route && reason === this.#route.reason) return false;
    this.#route = { route, reason };
    this.update({ route, route_reason: reason });
    return true;
  }

  /** Returns whether anything changed. */
  setStatus(status: Status, reason?: string): boolean {
    if (status === this.#state.status && reason === this.#state.reason) return false;
    // The reason is left out, since it can quote a command or the screen.
    this.#store.log.write(`${this.#name}: ${status}`);
    this.#state = { status, reason };
    this.update({ status });
    this.publish({ type: 'status', member: this.#name, status, reason });
    return true;
  }

  record(activity: Activity): void {
    this.publish({ ...activity, member: this.#name });
    if (activity.type === 'edit') this.#writes.push((tx) => noteEdit(tx, this.#name, activity.path));
  }

  countTokens(usage: Usage): void {
    const whole = (count: number) => (Number.isSafeInteger(count) ? count : 0);
    const [inputTokens, outputTokens] = [whole(usage.inputTokens), whole(usage.outputTokens)];
    this.#writes.push((tx) =>
      tx.db
        .updateTable('members')
        .where('name', '=', this.#name)
        .set((eb) => ({
          input_tokens: eb('input_tokens', '+', inputTokens),
          output_tokens: eb('output_tokens', '+', outputTokens),
        }))
        .execute(),
    );
  }

  /** Queues a notice to the agent, which is delivered with its next mail. */
  tellQuietly(text: string): void {
    this.#writes.push((tx) => postNotice(tx, this.#name, text, { quiet: true }));
  }

  update(patch: MemberPatch): void {
    this.#writes.push((tx) => updateMember(tx.db, this.#name, patch));
  }

  publish(event: NewEvent): void {
    this.#writes.push((tx) => publish(tx, [event]));
  }

  /** The last write: the agent lists as stopped, and its name is free. */
  release(reason: string | undefined): Promise<void> {
    this.setStatus('stopped', reason);
    this.#waiting = undefined;
    this.update({ host: null });
    return this.flush().catch(() => this.#store.eventually((tx) => this.#commit(tx)));
  }

  async #move(tx: Transaction, move: Move): Promise<void> {
    const moved = await moveMail(tx, this.#name, move);
    if (move.type !== 'parked') return;
    for (const id of moved)
      await failRequest(tx, { message_id: id, asked: this.#name }, `it was parked, because ${move.reason}`);
  }

  /** The writes are taken inside the write, since one that seemed to fail may turn out to have committed. */
  async #commit(tx: Transaction, most = Infinity): Promise<void> {
    await this.#fence(tx);
    const writes = this.#writes.slice(0, most);
    this.#writing = writes.length;
    tx.onCommit(() => {
      this.#writes.splice(0, writes.length);
      this.#writing = 0;
    });
    for (const write of writes) await (typeof write === 'function' ? write(tx) : this.#move(tx, write));
  }

  /** After a commit has failed, finds the writes that can never succeed, and drops them so that the rest go on. */
  async #sift(error: unknown): Promise<void> {
    const mayPass = (cause: unknown) => isOutage(cause) || hasCode(cause, 'closed') || this.#disowned;
    if (mayPass(error)) throw error;
    for (let left = this.#writes.length; left > 0; left--)
      await this.#store
        .write((tx) => this.#commit(tx, 1))
        .catch((cause) => {
          if (mayPass(cause)) throw cause;
          logError(`writing about ${this.#name}, so that write was dropped`)(cause);
          this.#writes.shift();
          this.#writing = 0;
        });
  }

  #fence(tx: Transaction): Promise<void> {
    return tx.requireOwnership(this.#name).catch((error) => {
      this.#disowned ||= error instanceof HcomError;
      if (this.#disowned) this.#onDisowned();
      throw error;
    });
  }
}
