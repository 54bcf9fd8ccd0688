import type { EndedTurn } from '../agent/conversation.ts';
import type { Status } from '../events.ts';
import type { Mail } from '../mail/message.ts';
import type { Limits } from './clock.ts';
import type { FinishedTurn } from './replies.ts';

/** Something handed to the tool, whose outcome is not known until the tool goes quiet. */
export interface Attempt {
  readonly beganAt: number;
  /** Undefined while the agent works. */
  settlesAt: number | undefined;
}

/** The offers of one turn. The first is the one that started it, and is empty if no mail did. */
interface Causes {
  offers: (readonly Mail[])[];
  prompted: boolean;
}

const waking = (mail: readonly Mail[]) => mail.filter(({ quiet }) => !quiet);

/** Relates offers to an agent's turns: what began each turn, when offers have settled, and when an interrupt holds mail. */
export class Turns {
  readonly #limits: Limits;
  readonly #unsettled = new Set<Attempt>();
  #current: Causes | undefined;
  status: Status = 'starting';
  /** It has been idle or busy. */
  started = false;
  /** After an interrupt, mail waits until then. */
  heldUntil = 0;
  /** The hop count of what the agent sends in this turn. */
  #hops = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** Returns whether the status changed. */
  setStatus(status: Status, now: number): boolean {
    if (status === this.status) return false;
    if (this.status === 'idle' && status === 'busy') this.#current ??= { offers: [[]], prompted: false };
    this.status = status;
    this.started ||= status === 'idle' || status === 'busy';
    for (const attempt of this.#unsettled)
      attempt.settlesAt = status === 'idle' ? now + this.#limits.settleMs : undefined;
    if (status === 'idle') {
      this.#unsettled.clear();
      this.#current = undefined;
    }
    return true;
  }

  prompted(): void {
    this.#current = { offers: this.#current?.offers ?? [[]], prompted: true };
    this.heldUntil = 0;
    this.#hops = 0;
  }

  keyPressed(now: number): void {
    if (now < this.heldUntil) this.heldUntil = now + this.#limits.interruptMs;
  }

  end(turn: EndedTurn, now: number): FinishedTurn {
    const { offers, prompted } = this.#current ?? { offers: [], prompted: false };
    const next = turn.continues ? offers.pop() : undefined;
    this.#current = next && { offers: [next], prompted: false };
    if (turn.outcome === 'interrupted') this.heldUntil = now + this.#limits.interruptMs;

    const [first = [], ...joined] = offers.map(waking);
    const alone =
      !prompted && first.length === 1 && !joined.flat().some(({ intent }) => intent === 'request');
    const saw = new Set(offers.flat().map(({ id }) => id));
    return { ...turn, soleCause: alone ? first[0]?.id : undefined, saw };
  }

  /** The hop count that the agent will have once it is offered this mail. */
  hopsAfter(mail: readonly Mail[]): number {
    const counts = waking(mail).map(({ hops }) => hops + 1);
    if (counts.length === 0) return this.#hops;
    const hasMail = this.#current?.offers.some((offer) => offer.length > 0);
    return Math.max(hasMail ? this.#hops : 0, ...counts);
  }

  offered(mail: readonly Mail[]): void {
    this.#hops = this.hopsAfter(mail);
    this.#current ??= { offers: [], prompted: false };
    this.#current.offers.push(mail);
  }

  begin(now: number): Attempt {
    const attempt = {
      beganAt: now,
      settlesAt: this.status === 'idle' ? now + this.#limits.startMs : undefined,
    };
    this.#unsettled.add(attempt);
    return attempt;
  }

  /** Ends an attempt that the tool refused, or whose outcome will never be known. */
  abandon(attempt: Attempt): void {
    attempt.settlesAt = 0;
    this.#unsettled.delete(attempt);
    if (this.status === 'idle') this.#current = undefined;
  }
}
