import { type ModelRequest, obedient, type Reply, type Script } from 'hcom-grok/testing';
import type { Judge, Letter } from './judge.ts';

/** A turn must end now and then, since some routes open only then. */
const SENDS_PER_TURN = 3;
/** A tenth of the window. */
const RAMBLE = 'There is much more to say about this, and the model says all of it.\n\n'.repeat(580);

/** The model behind one agent: it reads what it is pointed to, and sends the mail that the plan gives it. */
export class Mind {
  /** Mail that it has yet to send, oldest first. */
  readonly errands: Letter[] = [];
  /** Each of these takes over one call. If it returns nothing, the call goes on as usual. */
  readonly tricks: Script[] = [];
  /** While this is set, every call fails with this status. */
  outage: number | undefined;
  /** While this is set, it ends each turn with a long speech, which fills the window. */
  rambling = false;
  /** The messages of its latest request, kept to explain a failure. */
  conversation: ModelRequest['messages'] = [];
  readonly #name: string;
  readonly #judge: Judge;
  readonly #confirmed = new Set<string>();
  readonly #usual = obedient(() => this.#nextErrand() ?? (this.rambling ? RAMBLE : undefined));
  #sendsThisTurn = 0;

  constructor(name: string, judge: Judge) {
    this.#name = name;
    this.#judge = judge;
  }

  async reply(request: ModelRequest): Promise<Reply | string | undefined> {
    this.conversation = request.messages;
    const answered = this.#judge.hear(this.#name, request.messages);
    this.#confirmErrand(request.fresh);
    if (this.outage) return { fail: this.outage };
    const reply = (await this.tricks.shift()?.(request)) ?? (await this.#usual(request));
    if (!request.signal.aborted && !(typeof reply === 'object' && reply.fail)) answered();
    return reply;
  }

  #confirmErrand(fresh: string): void {
    for (const [, id = ''] of fresh.matchAll(/^Sent message (\d+) to /gm)) {
      const letter = this.#confirmed.has(id) ? undefined : this.errands.shift();
      if (letter) this.#judge.accept(letter);
      this.#confirmed.add(id);
    }
  }

  /** A send that was cut short is run again, and its key makes that the same message. */
  #nextErrand(): Reply | undefined {
    const [letter] = this.errands;
    if (letter && this.#sendsThisTurn++ < SENDS_PER_TURN)
      return {
        run: `hcom-grok send @${letter.to} --key k${letter.number} --stdin <<'EOF'\n${letter.body}EOF`,
      };
    this.#sendsThisTurn = 0;
  }
}
