import {
  type Channels,
  type DeliveryStrategy,
  deferred,
  type Exit,
  type Host,
  type Launch,
  overChannel,
  type Session,
  type TurnOutcome,
  withRetrieval,
} from '@hcom-grok/core';

export interface MemoryEntry {
  role: 'input' | 'output';
  text: string;
}

export interface MemoryToolOptions {
  /** The model. It may take its time; a throw is an API error. The default says "Done.". */
  respond?(input: string, agent: MemoryAgent): string | undefined | Promise<string | undefined>;
}

/**
 * An agent with no process. Its `prompt` channel is open while it is idle, and its `steer` channel during a
 * turn. Steered text joins the conversation when the model next pauses, and an interrupt drops it.
 */
export class MemoryAgent implements Session {
  readonly launch: Launch;
  readonly conversation: MemoryEntry[];
  /** Every offer, those that it then lost included. */
  readonly offers: { channel: string; text: string }[] = [];
  /** How many of the next offers it takes and then silently loses. */
  drop = 0;
  readonly #host: Host;
  readonly #respond: MemoryToolOptions['respond'];
  readonly #exit = deferred<Exit>();
  readonly exited = this.#exit.promise;
  #turn: { steered: string[] } | undefined;
  #blocked: string | undefined;

  constructor(launch: Launch, id: string, conversation: MemoryEntry[], { respond }: MemoryToolOptions) {
    this.launch = launch;
    this.conversation = conversation;
    this.#host = launch.host;
    this.#respond = respond;
    this.#host.observe({ type: 'session', id });
    for (const entry of conversation) this.#report(entry);
    this.#reportStatus();
  }

  /** All the input in its conversation. */
  get heard(): string {
    return this.conversation.flatMap(({ role, text }) => (role === 'input' ? text : [])).join('\n');
  }

  channels(): Channels {
    const prompt = this.#blocked ?? (this.#turn ? 'the agent is in a turn' : true);
    return { prompt, steer: this.#blocked ?? (this.#turn ? true : 'the agent is idle') };
  }

  async offer(channel: string, text: string): Promise<void> {
    if (this.channels()[channel] !== true) throw new Error(`the channel "${channel}" is closed`);
    this.offers.push({ channel, text });
    if (this.drop > 0) this.drop--;
    else if (this.#turn) this.#turn.steered.push(text);
    else this.#runTurn(text);
  }

  /** The person's own prompt. */
  prompt(text: string): void {
    this.#host.observe({ type: 'prompted' });
    if (this.#turn) this.#turn.steered.push(text);
    else this.#runTurn(text);
  }

  /** Closes every channel for that reason, as a dialog would. Undefined opens them again. */
  block(reason: string | undefined): void {
    this.#blocked = reason;
    this.#reportStatus();
  }

  async interrupt(): Promise<void> {
    if (this.#turn) this.#finish('interrupted');
  }

  async stop(): Promise<void> {
    this.#turn = undefined;
    this.#blocked = 'it has stopped';
    this.#exit.resolve({ code: 0 });
  }

  async #runTurn(first: string): Promise<void> {
    const turn = { steered: [first] };
    this.#turn = turn;
    this.#reportStatus();
    let answer = '';
    while (turn.steered.length > 0) {
      const input = turn.steered.splice(0).join('\n\n');
      this.#record({ role: 'input', text: input });
      try {
        answer = (await this.#respond?.(input, this)) ?? 'Done.';
      } catch (error) {
        if (this.#turn === turn) this.#finish('failed', '', String(error));
        return;
      }
      if (this.#turn !== turn) return;
      this.#record({ role: 'output', text: answer });
    }
    this.#finish('done', answer);
  }

  #finish(outcome: TurnOutcome, text = '', error?: string): void {
    this.#turn = undefined;
    this.#host.observe({ type: 'finished', outcome, text, error });
    this.#host.observe({ type: 'turn', outcome, error });
    this.#reportStatus();
  }

  #record(entry: MemoryEntry): void {
    this.conversation.push(entry);
    this.#report(entry);
  }

  #report({ role, text }: MemoryEntry): void {
    this.#host.observe(role === 'input' ? { type: 'input', text } : { type: 'output' });
  }

  #reportStatus(): void {
    const status = this.#blocked ? 'blocked' : this.#turn ? 'busy' : 'idle';
    this.#host.observe({ type: 'status', status, reason: this.#blocked });
  }
}

export const strategyFor = (_: MemoryToolOptions): DeliveryStrategy =>
  withRetrieval('auto', [overChannel('prompt'), overChannel('steer')]);
