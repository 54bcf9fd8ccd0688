import { messageOf } from '../errors.ts';
import { logError } from '../log.ts';
import type { Observation, Session } from '../tool.ts';
import { coalesce } from '../util/coalesce.ts';
import type { AckPolicy } from './ack-policy.ts';
import type { Clock, Limits } from './clock.ts';
import type { Mailbox } from './mailbox.ts';
import type { FinishedTurn } from './replies.ts';
import { type AgentState, carried, type DeliveryStrategy, joinLetters, type Step } from './strategy.ts';
import { nextBatch, type Parcel, Tray } from './tray.ts';
import { type Flight, Turns } from './turns.ts';

export interface LoopOptions {
  mailbox: Mailbox;
  strategy: DeliveryStrategy;
  ack: AckPolicy;
  clock: Clock;
  limits: Limits;
  fileExists(path: string): boolean;
}

const RETRY_MS = 1000;

/** Brings one agent its mail. It runs only when something happened, and one pass at a time. */
export class DeliveryLoop {
  readonly #options: LoopOptions;
  readonly #tray = new Tray();
  readonly #turns: Turns;
  #session: Session | undefined;
  #wake: { flight: Flight; parcels: Parcel[] } | undefined;
  #stale = { mail: true, states: false };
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
    for (const parcel of this.#tray.parcels) if (parcel.flight) this.#turns.ground(parcel.flight, 0);
  }

  start(session: Session): void {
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

  observe(observation: Observation): void {
    const { mailbox, clock } = this.#options;
    this.#tray.observe(observation);
    const turn = this.#turns.observe(observation, clock.now());
    if (turn) this.#finish(turn);
    if (observation.type === 'prompted') mailbox.prompted();
    this.run();
  }

  #finish(turn: FinishedTurn): void {
    const recorded = this.#tray.parcels.filter(
      ({ mail, receipt }) => receipt.recorded && turn.saw.has(mail.id),
    );
    this.#judge();
    this.#options.mailbox.finish({ ...turn, saw: new Set(recorded.map(({ mail }) => mail.id)) });
  }

  async #pass(): Promise<void> {
    const { mailbox } = this.#options;
    this.#judge();
    await mailbox.flush();
    if (!this.#session) return;
    await this.#refresh();
    mailbox.waiting(await this.#advance(this.#session));
    await mailbox.flush();
  }

  async #refresh(): Promise<void> {
    const { mailbox, clock } = this.#options;
    const stale = this.#stale;
    this.#stale = { mail: false, states: false };
    if (stale.states) {
      const states = new Map((await mailbox.states()).map((state) => [state.id, state]));
      for (const parcel of this.#tray.parcels) {
        const stored = states.get(parcel.mail.id);
        if (!stored) this.#tray.remove(parcel);
        // The agent fetched it with `listen` or `read`, and its receipt is awaited like any other.
        else if (stored.attempts > parcel.mail.attempts) parcel.flight = this.#turns.launch(clock.now());
        Object.assign(parcel.mail, stored);
      }
    }
    for (const mail of stale.mail ? await mailbox.load(this.#tray.lastId) : []) {
      const parcel = this.#tray.add(mail);
      if (mail.state === 'offered') parcel.flight = this.#turns.launch(clock.now());
    }
  }

  #judge(): void {
    const { mailbox, ack, clock } = this.#options;
    // Until then the record may not have been read.
    const ready = this.#session !== undefined && this.#turns.started;
    const isSettled = (flight?: Flight) => ready && (flight?.settlesAt ?? Infinity) <= clock.now();
    for (const parcel of this.#tray.parcels) {
      const { mail, receipt, handedOff } = parcel;
      const offered = mail.state === 'offered';
      if (!offered && !receipt.recorded) continue;
      const settled = isSettled(parcel.flight);
      const { recorded, answered } = receipt;
      const verdict = ack.judge(mail, { handedOff, recorded, answered, settled });
      if (verdict === 'delivered') {
        mailbox.move({ type: 'delivered', ids: [mail.id] });
        this.#tray.remove(parcel);
      } else if (offered && (verdict === 'lost' || (settled && recorded))) {
        const unanswered = answered
          ? 'it has not been acknowledged'
          : 'it is in the conversation, but the model has not answered';
        this.#fail(parcel, parcel.refusal ?? (recorded ? unanswered : 'the tool shows no record of it'));
      }
    }
    if (!this.#wake || !isSettled(this.#wake.flight)) return;
    for (const parcel of this.#wake.parcels.filter(({ mail }) => mail.state === 'pending')) {
      parcel.mail.attempts++;
      this.#fail(parcel, 'the turn that was started for it did not take it', true);
    }
    this.#wake = undefined;
  }

  #fail(parcel: Parcel, cause: string, attempted = false): void {
    const { mailbox, clock, limits } = this.#options;
    const { mail } = parcel;
    const parks = mail.attempts >= limits.attempts;
    const reason = parks ? `${cause} (${mail.attempts} attempts)` : cause;
    mailbox.move({ type: parks ? 'parked' : 'lost', ids: [mail.id], reason, attempted });
    mail.state = parks ? 'parked' : 'pending';
    const notBefore = parks ? 0 : clock.now() + limits.backoffMs * 2 ** (mail.attempts - 1);
    Object.assign(parcel, { flight: undefined, handedOff: false, refusal: undefined, notBefore });
  }

  /** Takes at most one step. Returns why mail waits, if any does. */
  async #advance(session: Session): Promise<string | undefined> {
    const { strategy, ack, clock, mailbox, fileExists } = this.#options;
    if (!this.#tray.parcels.some(({ mail }) => mail.state === 'pending')) return;
    if (!this.#turns.started || this.#turns.status === 'starting') return 'the agent is starting';
    const channels = await session.channels();
    // Receipts may have come in meanwhile, so everything from here to the claim is decided in one go.
    this.#judge();
    if (clock.now() < this.#turns.heldUntil)
      return 'the user interrupted; mail waits for their next turn, or five seconds without a key';
    const { batch, wakes } = nextBatch(this.#tray.parcels, clock.now());
    const [oldest] = batch;
    if (!oldest)
      return this.#tray.parcels.some(({ mail }) => !mail.quiet)
        ? 'an earlier attempt or message has no receipt yet'
        : undefined;

    const agent: AgentState = { status: this.#turns.status, channels, fileExists };
    const all = batch.map(({ mail, receipt }) => ({ mail, text: receipt.nextText(ack.instruction) }));
    const letters = carried(strategy, agent, all);
    if (letters.length === 0) {
      oldest.mail.state = 'parked';
      mailbox.move({
        type: 'parked',
        ids: [oldest.mail.id],
        reason: `the strategy "${strategy.name}" cannot carry it unchanged`,
      });
      this.run();
      return;
    }
    const step = strategy.next(agent, letters);
    if (!wakes && !(step.type === 'offer' && step.rides)) return;
    if (step.type === 'wait') return step.reason;
    if (step.type === 'wake') return this.#wakeUp(session, step.channel, batch);
    await this.#offer(session, step, batch.slice(0, step.letters.length));
  }

  async #wakeUp(session: Session, channel: string, parcels: Parcel[]): Promise<string> {
    if (!this.#wake) {
      const flight = this.#turns.launch(this.#options.clock.now());
      if (await session.wake?.(channel)) this.#wake = { flight, parcels };
      else this.#turns.ground(flight, 0);
    }
    return 'waking the agent';
  }

  async #offer(session: Session, step: Extract<Step, { type: 'offer' }>, parcels: Parcel[]): Promise<void> {
    const { mailbox, strategy, clock } = this.#options;
    const mail = parcels.map((parcel) => parcel.mail);
    if (mail.length === 0 || mail.some(({ id }, index) => id !== step.letters[index]?.mail.id))
      throw new Error(`the strategy "${strategy.name}" must offer the first of its letters, in order`);
    const route = step.route ?? strategy.name;
    if (
      !(await mailbox.claim(
        { ids: mail.map(({ id }) => id), route, reason: step.reason },
        this.#turns.hopsAfter(mail),
      ))
    )
      return this.notice('states');

    const flight = this.#turns.launch(clock.now());
    this.#wake = undefined;
    this.#turns.offered(mail);
    for (const parcel of parcels) {
      Object.assign(parcel.mail, { state: 'offered', route, attempts: parcel.mail.attempts + 1 });
      parcel.flight = flight;
    }
    try {
      await session.offer(step.channel, joinLetters(step.letters));
      for (const parcel of parcels) parcel.handedOff = true;
    } catch (error) {
      for (const parcel of parcels) parcel.refusal = messageOf(error);
      this.#turns.ground(flight, 0);
    }
    this.run();
  }

  #nextDeadline(after: number): number {
    const parcels = this.#tray.parcels;
    const deadlines = [this.#wake?.flight.settlesAt, parcels.length > 0 ? this.#turns.heldUntil : undefined];
    for (const { flight, notBefore } of parcels) deadlines.push(flight?.settlesAt ?? notBefore);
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
