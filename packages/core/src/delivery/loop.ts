import type { Conversation, Effect, EndedTurn } from '../agent/conversation.ts';
import type { Session } from '../agent/session.ts';
import { messageOf } from '../errors.ts';
import type { Status } from '../events.ts';
import { logError } from '../log.ts';
import { coalesce } from '../util/coalesce.ts';
import type { AckPolicy } from './ack-policy.ts';
import { capacityOf, countFlowing, lettersThatFit, nextBatch } from './batch.ts';
import type { Clock, Limits } from './clock.ts';
import type { Mailbox } from './mailbox.ts';
import { describeOutage, type Outage, outageAfter } from './outage.ts';
import { DeliveryQueue, type PendingDelivery } from './queue.ts';
import { type AgentState, carried, type DeliveryStrategy, joinLetters, type Step } from './strategy.ts';
import { type Attempt, Turns } from './turns.ts';

export interface LoopOptions {
  mailbox: Mailbox;
  strategy: DeliveryStrategy;
  ack: AckPolicy;
  clock: Clock;
  limits: Limits;
  fileExists(path: string): boolean;
  context(): Conversation['context'];
}

type Target = Pick<Session, 'channels' | 'offer' | 'wake'>;

const RETRY_MS = 1000;
/** How much of a backlog is loaded at a time. */
const PAGE = 256;

/** Brings one agent its mail. It runs only when something happened, and one pass at a time. */
export class DeliveryLoop {
  readonly #options: LoopOptions;
  readonly #queue = new DeliveryQueue();
  readonly #turns: Turns;
  #session: Target | undefined;
  #wake: { attempt: Attempt; deliveries: PendingDelivery[] } | undefined;
  #outage: Outage | undefined;
  #toldOfOutage = false;
  /** When the strategy asked to be called again. */
  #askAgainAt = 0;
  #stale = { mail: true, states: true };
  #cancelTimer = () => {};

  /** Resolves after a whole pass that began after the call. Never rejects. */
  readonly run = coalesce(async () => {
    this.#cancelTimer();
    const began = this.#options.clock.now();
    try {
      await this.#pass();
      this.#runAt(this.#nextDeadline(began));
    } catch (error) {
      logError('delivering mail')(error);
      this.#stale = { mail: true, states: true };
      this.#options.mailbox.waiting(messageOf(error));
      await this.#options.mailbox.flush().catch(logError('delivering mail'));
      this.#runAt(this.#options.clock.now() + RETRY_MS);
    }
  });

  constructor(options: LoopOptions) {
    this.#options = options;
    this.#turns = new Turns(options.limits);
  }

  /** Call before the tool starts, so that its record is checked against what an earlier host offered. */
  async prepare(): Promise<void> {
    await this.#refresh();
    for (const { attempt } of this.#queue.all) if (attempt) this.#turns.abandon(attempt);
  }

  start(session: Target): void {
    this.#session = session;
    this.run();
  }

  /** Offers no more, and stores the receipts that are in. */
  stop(): Promise<void> {
    this.#session = undefined;
    return this.run();
  }

  /** `states` is for when someone else changed mail that was already loaded. */
  notice(what: 'mail' | 'states'): void {
    this.#stale.mail = true;
    this.#stale[what] = true;
    this.run();
  }

  /** Returns whether the status changed. */
  setStatus(status: Status): boolean {
    return this.#turns.setStatus(status, this.#options.clock.now());
  }

  keyPressed(): void {
    this.#turns.keyPressed(this.#options.clock.now());
  }

  sessionChanged(): void {
    this.#queue.forgetReceipts();
  }

  /** Cuts short the pause before the next try in an outage. */
  retryNow(): void {
    this.#outage &&= { ...this.#outage, retryAt: 0 };
    this.run();
  }

  /** Call `run` afterwards. */
  observe(effect: Effect): void {
    this.#queue.observe(effect);
    if (effect.type === 'ended') this.#endTurn(effect.turn);
    if (effect.type !== 'prompted') return;
    this.#turns.prompted();
    this.#options.mailbox.prompted();
    this.retryNow();
  }

  #endTurn(ended: EndedTurn): void {
    const { mailbox, clock, limits } = this.#options;
    const turn = this.#turns.end(ended, clock.now());
    const recorded = this.#queue.all.filter(({ mail, receipt }) => receipt.recorded && turn.saw.has(mail.id));
    this.#judge();
    this.#outage = outageAfter(this.#outage, ended, clock.now(), limits);
    mailbox.finish({ ...turn, saw: new Set(recorded.map(({ mail }) => mail.id)) });
  }

  async #pass(): Promise<void> {
    const { mailbox } = this.#options;
    this.#judge();
    await mailbox.flush();
    if (!this.#session) return;
    await this.#refresh();
    const reason = await this.#advance(this.#session);
    mailbox.waiting(this.#reportOutage() ?? reason);
    await mailbox.flush();
  }

  /**
   * Tells the user of an outage once, at the point where mail would otherwise have been parked. Returns the
   * reason that `list` shows.
   */
  #reportOutage(): string | undefined {
    const { mailbox, limits } = this.#options;
    const outage = this.#outage;
    this.#toldOfOutage &&= outage !== undefined;
    if (!outage || this.#queue.all.every(({ mail }) => mail.quiet)) return;
    if (outage.failures >= limits.attempts && !this.#toldOfOutage) {
      this.#toldOfOutage = true;
      mailbox.reportOutage(describeOutage(outage));
    }
    return describeOutage(outage);
  }

  /** Loads all mail that has been tried, whose receipts may come at any time, and enough of the rest for a batch. */
  async #refresh(): Promise<void> {
    const { mailbox, clock } = this.#options;
    const queue = this.#queue;
    let lastTried = 0;
    if (this.#stale.states) {
      this.#stale.states = false;
      const states = new Map((await mailbox.states(queue.lastId)).map((state) => [state.id, state]));
      for (const id of states.keys()) lastTried = Math.max(lastTried, id);
      for (const delivery of queue.all) {
        const stored = states.get(delivery.mail.id);
        if (!stored) queue.remove(delivery);
        // The agent fetched it with `listen` or `read`, and its receipt is awaited like any other.
        else if (stored.attempts > delivery.mail.attempts) delivery.attempt = this.#turns.begin(clock.now());
        Object.assign(delivery.mail, stored);
      }
    }
    while (this.#stale.mail && (queue.lastId < lastTried || countFlowing(queue.all) < PAGE)) {
      this.#stale.mail = false;
      const page = await mailbox.load(queue.lastId, PAGE);
      this.#stale.mail ||= page.length === PAGE;
      for (const mail of page) {
        const delivery = queue.add(mail, clock.now());
        if (mail.state === 'offered') delivery.attempt = this.#turns.begin(clock.now());
      }
    }
  }

  #judge(): void {
    const { mailbox, ack, clock } = this.#options;
    // Until then the record may not have been read.
    const ready = this.#session !== undefined && this.#turns.started;
    const isSettled = (attempt?: Attempt) => ready && (attempt?.settlesAt ?? Infinity) <= clock.now();
    for (const delivery of this.#queue.all) {
      const { mail, receipt, handedOff } = delivery;
      const offered = mail.state === 'offered';
      if (!offered && !receipt.recorded) continue;
      const settled = isSettled(delivery.attempt);
      const { recorded, answered } = receipt;
      const verdict = ack.judge(mail, { handedOff, recorded, answered, settled });
      if (verdict === 'delivered') {
        mailbox.move({ type: 'delivered', ids: [mail.id] });
        this.#queue.remove(delivery);
        if (answered) this.#outage = undefined;
      } else if (offered && (verdict === 'lost' || (settled && recorded))) {
        const unanswered = answered
          ? 'it has not been acknowledged'
          : 'it is in the conversation, but the model has not answered';
        const cause = delivery.refusal ?? (recorded ? unanswered : 'the tool shows no record of it');
        this.#fail(delivery, delivery.attempt, cause);
      }
    }
    if (!this.#wake || !isSettled(this.#wake.attempt)) return;
    for (const delivery of this.#wake.deliveries.filter(({ mail }) => mail.state === 'pending')) {
      delivery.mail.attempts++;
      this.#fail(delivery, this.#wake.attempt, 'the turn that was started for it did not take it');
    }
    this.#wake = undefined;
  }

  #fail(delivery: PendingDelivery, attempt: Attempt | undefined, cause: string): void {
    const { mailbox, clock, limits } = this.#options;
    const { mail, receipt } = delivery;
    const outage =
      attempt && this.#outage && this.#outage.failedAt >= attempt.beganAt ? this.#outage : undefined;
    // The count starts again if the API was at fault, or if the model is getting through a long message.
    const excused = outage !== undefined || receipt.partsAnswered > delivery.partsRead;
    const attempts = excused ? 1 : mail.attempts;
    const parks = !excused && attempts >= limits.attempts;
    const why = outage ? describeOutage(outage) : cause;
    const reason = parks ? `${why} (${attempts} attempts)` : why;
    mailbox.move({ type: parks ? 'parked' : 'lost', ids: [mail.id], reason, attempts });
    Object.assign(mail, { state: parks ? 'parked' : 'pending', attempts });
    Object.assign(delivery, {
      attempt: undefined,
      handedOff: false,
      refusal: undefined,
      partsRead: receipt.partsAnswered,
      // An outage has its own pause. A second one would let later mail test the API in this one's place.
      notBefore: parks || outage ? 0 : clock.now() + limits.backoffMs * 2 ** (attempts - 1),
    });
  }

  /** Takes at most one step. Returns why mail waits, if any does. */
  async #advance(session: Target): Promise<string | undefined> {
    const { strategy, ack, clock, mailbox, fileExists, context } = this.#options;
    if (!this.#queue.all.some(({ mail }) => mail.state === 'pending')) return;
    if (!this.#turns.started || this.#turns.status === 'starting') return 'the agent is starting';
    const channels = await session.channels();
    // Receipts may have come in meanwhile, so everything from here to the claim is decided in one go.
    this.#judge();
    const now = clock.now();
    const queue = this.#queue.all;
    if (now < this.#turns.heldUntil)
      return 'the user interrupted; mail waits for their next turn, or five seconds without a key';
    const { batch, wakes } = nextBatch(queue, now);
    if (this.#outage) {
      // One message tests the API. Any more would only fill the conversation.
      const testing = queue.some(({ mail, attempt }) => attempt && mail.state === 'offered' && !mail.quiet);
      if (testing || now < this.#outage.retryAt) return;
      batch.length = batch.findIndex(({ mail }) => !mail.quiet) + 1;
    }
    const maxBytes = capacityOf(context());
    const fitting = lettersThatFit(batch, queue, { capacity: maxBytes, instruction: ack.instruction });
    const [oldest] = batch;
    if (!oldest || fitting.length === 0)
      return queue.some(({ mail }) => !mail.quiet)
        ? 'an earlier attempt or message has no receipt yet'
        : undefined;

    const waitedMs = now - oldest.queuedAt;
    const agent: AgentState = { status: this.#turns.status, channels, fileExists, maxBytes, waitedMs };
    const letters = carried(strategy, agent, fitting);
    if (letters.length === 0) {
      oldest.mail.state = 'parked';
      const reason = `the strategy "${strategy.name}" cannot carry it unchanged`;
      mailbox.move({ type: 'parked', ids: [oldest.mail.id], reason });
      this.run();
      return;
    }
    const step = strategy.next(agent, letters);
    if (!wakes && !(step.type === 'offer' && step.startsNoTurn)) return;
    if (step.type === 'wake') return this.#wakeUp(session, step.channel, batch.slice(0, letters.length));
    if (step.type === 'offer')
      return void (await this.#offer(session, step, batch.slice(0, step.letters.length)));
    this.#askAgainAt = now + Math.max(1, step.retryMs ?? Infinity);
    return step.reason;
  }

  async #wakeUp(session: Target, channel: string, deliveries: PendingDelivery[]): Promise<string> {
    if (!this.#wake) {
      const attempt = this.#turns.begin(this.#options.clock.now());
      if (await session.wake?.(channel)) this.#wake = { attempt, deliveries };
      else this.#turns.abandon(attempt);
    }
    return 'waking the agent';
  }

  async #offer(
    session: Target,
    step: Extract<Step, { type: 'offer' }>,
    deliveries: PendingDelivery[],
  ): Promise<void> {
    const { mailbox, strategy, clock } = this.#options;
    const mail = deliveries.map((delivery) => delivery.mail);
    if (mail.length === 0 || mail.some(({ id }, index) => id !== step.letters[index]?.mail.id))
      throw new Error(`the strategy "${strategy.name}" must offer the first of its letters, in order`);
    const route = step.route ?? strategy.name;
    const claim = { ids: mail.map(({ id }) => id), route, reason: step.reason };
    if (!(await mailbox.claim(claim, this.#turns.hopsAfter(mail)))) return this.notice('states');

    const attempt = this.#turns.begin(clock.now());
    this.#wake = undefined;
    this.#turns.offered(mail);
    for (const [index, delivery] of deliveries.entries()) {
      const bytes = Buffer.byteLength(step.letters[index]?.text ?? '');
      Object.assign(delivery.mail, { state: 'offered', route, attempts: delivery.mail.attempts + 1 });
      delivery.attempt = attempt;
      delivery.offeredBytes = delivery.receipt.recorded ? Math.max(delivery.offeredBytes, bytes) : bytes;
    }
    try {
      await session.offer(step.channel, joinLetters(step.letters));
      for (const delivery of deliveries) delivery.handedOff = true;
    } catch (error) {
      for (const delivery of deliveries) delivery.refusal = messageOf(error);
      this.#turns.abandon(attempt);
    }
    this.run();
  }

  #nextDeadline(after: number): number {
    const queue = this.#queue.all;
    const deadlines = [this.#wake?.attempt.settlesAt];
    if (queue.length > 0) deadlines.push(this.#turns.heldUntil, this.#outage?.retryAt, this.#askAgainAt);
    for (const { attempt, notBefore } of queue) deadlines.push(attempt?.settlesAt ?? notBefore);
    return deadlines.reduce<number>(
      (soonest, at = 0) => (at > after && at < soonest ? at : soonest),
      Infinity,
    );
  }

  #runAt(time: number): void {
    const { clock } = this.#options;
    if (this.#session && time < Infinity)
      this.#cancelTimer = clock.after(Math.ceil(time - clock.now()), this.run);
  }
}
