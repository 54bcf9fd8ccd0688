import type { Mailbox } from '../delivery/mailbox.ts';
import type { FinishedTurn } from '../delivery/replies.ts';
import { HcomError } from '../errors.ts';
import type { Activity, NewEvent, Status } from '../events.ts';
import type { Mail } from '../mail/message.ts';
import { noteEdit } from '../store/collisions.ts';
import {
  loadMail,
  loadStates,
  type MailState,
  type Move,
  moveMail,
  releaseParked,
} from '../store/deliveries.ts';
import { type MemberPatch, updateMember } from '../store/members.ts';
import { postNotice } from '../store/post.ts';
import { failRequest, settleRequests } from '../store/requests.ts';
import type { Store } from '../store/store.ts';
import { publish } from '../store/subscriptions.ts';
import { type Transaction, topics } from '../store/transaction.ts';
import { coalesce } from '../util/coalesce.ts';

type Entry = (tx: Transaction) => Promise<unknown>;

/** Thrown to roll back a claim on mail that someone else got to first. */
const CONTESTED = new HcomError('conflict', 'The mail is no longer pending.');

/** What one host has to write about one agent. Entries are kept, in order, until a write succeeds. */
export class Ledger implements Mailbox {
  readonly #store: Store;
  readonly #name: string;
  readonly #onDisowned: () => void;
  readonly #entries: (Entry | Move)[] = [];
  #writing = 0;
  #state: { status: Status; reason?: string } = { status: 'starting' };
  #waiting: string | undefined;
  #storedReason: string | undefined;

  readonly flush = coalesce(async () => {
    const reason = this.#state.reason ?? this.#waiting;
    if (reason !== this.#storedReason) this.update({ reason: reason ?? null });
    this.#storedReason = reason;
    if (this.#entries.length > 0) await this.#store.write((tx) => this.#writeEntries(tx));
  });

  constructor(store: Store, name: string, onDisowned: () => void) {
    this.#store = store;
    this.#name = name;
    this.#onDisowned = onDisowned;
  }

  load(after: number): Promise<Mail[]> {
    return this.#store.read((db) => loadMail(db, this.#name, { after }));
  }

  states(): Promise<MailState[]> {
    return this.#store.read((db) => loadStates(db, this.#name));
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
    const last = this.#entries.length > this.#writing ? this.#entries.at(-1) : undefined;
    // A batch gets its receipt all at once, and is written with one statement.
    if (typeof last === 'object' && last.type === 'delivered' && move.type === 'delivered')
      last.ids = [...last.ids, ...move.ids];
    else this.#entries.push(move);
  }

  finish(turn: FinishedTurn): void {
    this.#entries.push((tx) => settleRequests(tx, this.#name, turn));
  }

  prompted(): void {
    this.update({ hops: 0 });
    this.#entries.push(async (tx) => {
      if ((await releaseParked(tx, this.#name)).length > 0)
        tx.ring(tx.backend.host, topics.changed(this.#name));
    });
  }

  waiting(reason: string | undefined): void {
    this.#waiting = reason;
  }

  setStatus(status: Status, reason?: string): void {
    if (status === this.#state.status && reason === this.#state.reason) return;
    // The reason is left out, since it can quote a command or the screen.
    this.#store.log.write(`${this.#name}: ${status}`);
    this.#state = { status, reason };
    this.update({ status });
    this.publish({ type: 'status', member: this.#name, status, reason });
  }

  record(activity: Activity): void {
    this.publish({ ...activity, member: this.#name });
    if (activity.type === 'edit') this.#entries.push((tx) => noteEdit(tx, this.#name, activity.path));
    if (activity.type !== 'turn' || !activity.usage) return;
    // A count that the store refused would hold up every later write.
    const whole = (count: number) => (Number.isSafeInteger(count) ? count : 0);
    const [inputTokens, outputTokens] = [
      whole(activity.usage.inputTokens),
      whole(activity.usage.outputTokens),
    ];
    this.#entries.push((tx) =>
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

  /** A notice to the agent that rides with its next mail. */
  tellQuietly(text: string): void {
    this.#entries.push((tx) => postNotice(tx, this.#name, text, { quiet: true }));
  }

  update(patch: MemberPatch): void {
    this.#entries.push((tx) => updateMember(tx.db, this.#name, patch));
  }

  publish(event: NewEvent): void {
    this.#entries.push((tx) => publish(tx, [event]));
  }

  /** The last write: the agent lists as stopped, and its name is free. */
  release(reason: string | undefined): Promise<void> {
    this.setStatus('stopped', reason);
    this.#waiting = undefined;
    this.update({ host: null });
    return this.flush().catch(() => this.#store.eventually((tx) => this.#writeEntries(tx)));
  }

  async #move(tx: Transaction, move: Move): Promise<void> {
    const moved = await moveMail(tx, this.#name, move);
    if (move.type !== 'parked') return;
    for (const id of moved)
      await failRequest(tx, { message_id: id, asked: this.#name }, `it was parked, because ${move.reason}`);
  }

  /** The entries are taken inside the write, since one that seemed to fail may turn out to have committed. */
  async #writeEntries(tx: Transaction): Promise<void> {
    await this.#fence(tx);
    const entries = [...this.#entries];
    this.#writing = entries.length;
    tx.onCommit(() => {
      this.#entries.splice(0, entries.length);
      this.#writing = 0;
    });
    for (const entry of entries) await (typeof entry === 'function' ? entry(tx) : this.#move(tx, entry));
  }

  #fence(tx: Transaction): Promise<void> {
    return tx.requireOwnership(this.#name).catch((error) => {
      if (error instanceof HcomError) this.#onDisowned();
      throw error;
    });
  }
}
