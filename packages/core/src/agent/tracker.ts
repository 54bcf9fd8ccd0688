import { abandonTurn, type Conversation, type Effect, NO_CONVERSATION, reduce } from './conversation.ts';
import type { Entry } from './entry.ts';
import type { ExpectedEnd, PendingEnd } from './host.ts';

export interface TrackerListener {
  effect(effect: Effect): void;
  /** `entry` is undefined when a turn ended, or its end stopped being expected, with no entry. */
  changed(entry: Entry | undefined): void;
}

/** Holds one agent's conversation, and waits for the ends of turns that its record has yet to show. */
export class Tracker {
  conversation = NO_CONVERSATION;
  readonly #primer: string;
  readonly #listener: TrackerListener;
  /** Oldest first, with the timer of each. */
  readonly #expected = new Map<ExpectedEnd, NodeJS.Timeout>();

  constructor(primer: string, listener: TrackerListener) {
    this.#primer = primer;
    this.#listener = listener;
  }

  get busy(): boolean {
    return this.conversation.turn !== undefined || this.#expected.size > 0;
  }

  emit(entries: readonly Entry[]): void {
    for (const entry of entries) {
      if (entry.type === 'turn-end' && !entry.continues) this.#forget(this.#oldest);
      this.#apply(reduce(this.conversation, entry, { primer: this.#primer, history: false }));
      this.#listener.changed(entry);
    }
    while (this.#oldest?.caughtUp?.()) this.#end(this.#oldest);
  }

  replay(entries: readonly Entry[]): void {
    for (const entry of entries)
      this.#apply(reduce(this.conversation, entry, { primer: this.#primer, history: true }));
  }

  expectEnd(expected: ExpectedEnd): PendingEnd {
    const all = this.#expected;
    const endNow = () => this.#end(expected);
    all.set(expected, setTimeout(endNow, expected.ms).unref());
    this.emit([]);
    this.#listener.changed(undefined);
    return {
      get waiting() {
        return all.has(expected);
      },
      endNow,
      cancel: () => this.#forget(expected) && this.#listener.changed(undefined),
    };
  }

  /** Another conversation is in front. */
  startOver(): void {
    for (const expected of this.#expected.keys()) this.#end(expected);
    this.#apply(abandonTurn(this.conversation));
    this.conversation = { ...NO_CONVERSATION, turns: this.conversation.turns };
    this.#listener.changed(undefined);
  }

  get #oldest(): ExpectedEnd | undefined {
    return this.#expected.keys().next().value;
  }

  #end(expected: ExpectedEnd): void {
    if (!this.#forget(expected)) return;
    const ending = expected.ending?.();
    const reading = { primer: this.#primer, history: false };
    this.#apply(ending ? reduce(this.conversation, ending, reading) : abandonTurn(this.conversation));
    this.#listener.changed(ending);
  }

  #forget(expected: ExpectedEnd | undefined): boolean {
    if (!expected) return false;
    clearTimeout(this.#expected.get(expected));
    return this.#expected.delete(expected);
  }

  #apply([conversation, effects]: [Conversation, Effect[]]): void {
    this.conversation = conversation;
    for (const effect of effects) this.#listener.effect(effect);
  }
}
