import {
  type Channels,
  type DeliveryStrategy,
  deferred,
  type Entry,
  type Exit,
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

/** How a channel of a memory agent behaves. */
export type MemoryChannel =
  /** It is open while the agent is idle, and its text starts a turn. */
  | 'prompt'
  /** It is open during a turn. Its text joins the conversation when the model next pauses, and an interrupt drops it. */
  | 'steer'
  /** It is open for a moment when a turn is about to end, and the turn goes on with its text. */
  | 'stop-hook'
  /** It is open while the agent is idle, and a wake on it starts a turn that carries no mail. */
  | 'wake';

export interface MemoryToolOptions {
  /** The model. It may take its time; a throw is an API error. The default says "Done.". */
  respond?(input: string, agent: MemoryAgent): string | undefined | Promise<string | undefined>;
  /**
   * The agent's channels by name. The default is `{ prompt: 'prompt', steer: 'steer' }`. Grok's sentinel needs
   * `{ 'stop-hook': 'stop-hook', composer: 'wake' }`.
   */
  channels?: Readonly<Record<string, MemoryChannel>>;
}

const USUAL_CHANNELS = { prompt: 'prompt', steer: 'steer' } as const;
const WAKE_PROMPT = 'wake';

/** Uses whichever of the agent's channels is open, and wakes it for a stop hook. */
export function strategyFor({ channels = USUAL_CHANNELS }: MemoryToolOptions): DeliveryStrategy {
  const kinds = Object.entries(channels);
  const wake = kinds.find(([, kind]) => kind === 'wake')?.[0];
  const routes = kinds.flatMap(([name, kind]) =>
    kind === 'wake' ? [] : overChannel(name, kind === 'stop-hook' ? { wake } : {}),
  );
  return withRetrieval('auto', routes);
}

/** An agent with no process. */
export class MemoryAgent implements Session {
  readonly launch: Launch;
  readonly conversation: MemoryEntry[];
  /** Every offer, those that it then lost included. */
  readonly offers: { channel: string; text: string }[] = [];
  /** The channel of every wake. */
  readonly wakes: string[] = [];
  /** How many of the next offers it takes and then silently loses. */
  drop = 0;
  readonly #respond: MemoryToolOptions['respond'];
  readonly #channels: Readonly<Record<string, MemoryChannel>>;
  readonly #exit = deferred<Exit>();
  readonly exited = this.#exit.promise;
  /** The running turn's text that the model has yet to be sent. */
  #queued: string[] | undefined;
  #blocked: string | undefined;

  constructor(launch: Launch, id: string, conversation: MemoryEntry[], options: MemoryToolOptions) {
    this.launch = launch;
    this.conversation = conversation;
    this.#respond = options.respond;
    this.#channels = options.channels ?? USUAL_CHANNELS;
    launch.host.setSession({ id });
    // A memory agent's window holds any message, unless a test emits a smaller one.
    launch.host.replay({ type: 'context', window: Infinity }, ...conversation.map((entry) => toEntry(entry)));
  }

  /** All the input in its conversation. */
  get heard(): string {
    return this.conversation.flatMap(({ role, text }) => (role === 'input' ? text : [])).join('\n');
  }

  channels(): Channels {
    const whileIdle = this.#queued ? 'the agent is in a turn' : true;
    const steer = this.#queued ? true : 'the agent is idle';
    const states = { prompt: whileIdle, wake: whileIdle, steer, 'stop-hook': 'no turn is ending' } as const;
    return Object.fromEntries(
      Object.entries(this.#channels).map(([name, kind]) => [name, this.#blocked ?? states[kind]]),
    );
  }

  async offer(channel: string, text: string): Promise<void> {
    if (this.channels()[channel] !== true) throw new Error(`the channel "${channel}" is closed`);
    if (this.#takes(channel, text)) this.#submit(text);
  }

  async wake(channel: string): Promise<boolean> {
    if (this.channels()[channel] !== true) return false;
    this.wakes.push(channel);
    this.#submit(WAKE_PROMPT);
    return true;
  }

  /** Submits a prompt as the person at the keyboard would. */
  prompt(text: string): void {
    this.launch.host.emit({ type: 'input', text: '', source: 'person' });
    this.#submit(text);
  }

  /** Closes every channel for that reason, as a dialog would. Undefined opens them again. */
  block(reason: string | undefined): void {
    this.#blocked = reason;
    this.launch.host.hold(reason === undefined ? undefined : { status: 'blocked', reason });
  }

  async interrupt(): Promise<void> {
    this.#finish('interrupted');
  }

  async stop(): Promise<void> {
    this.#queued = undefined;
    this.#blocked = 'it has stopped';
    this.#exit.resolve({ code: 0 });
  }

  #takes(channel: string, text: string): boolean {
    this.offers.push({ channel, text });
    if (this.drop <= 0) return true;
    this.drop--;
    return false;
  }

  #submit(text: string): void {
    if (this.#queued) this.#queued.push(text);
    else this.#runTurn([text]);
  }

  async #runTurn(queued: string[]): Promise<void> {
    this.#queued = queued;
    this.launch.host.emit({ type: 'turn-start' });
    while (queued.length > 0) {
      const input = queued.splice(0).join('\n\n');
      this.#record({ role: 'input', text: input });
      try {
        const answer = (await this.#respond?.(input, this)) ?? 'Done.';
        if (this.#queued === queued) this.#record({ role: 'output', text: answer });
      } catch (error) {
        if (this.#queued === queued) this.#finish('failed', String(error));
      }
      const [hook] = Object.entries(this.#channels).find(([, kind]) => kind === 'stop-hook') ?? [];
      if (hook && this.#queued === queued && queued.length === 0) await this.#runStopHook(hook, queued);
      if (this.#queued !== queued) return;
    }
    this.#finish('done');
  }

  async #runStopHook(channel: string, queued: string[]): Promise<void> {
    const { host } = this.launch;
    const mail = this.#blocked ? undefined : await host.takeMail(channel);
    if (mail === undefined || !this.#takes(channel, mail) || this.#queued !== queued) return;
    host.emit({ type: 'turn-end', outcome: 'done', continues: true });
    queued.push(mail);
  }

  #finish(outcome: TurnOutcome, error?: string): void {
    this.#queued = undefined;
    this.launch.host.emit({ type: 'turn-end', outcome, error });
  }

  #record(entry: MemoryEntry): void {
    this.conversation.push(entry);
    this.launch.host.emit(toEntry(entry));
  }
}

const toEntry = ({ role, text }: MemoryEntry): Entry =>
  role === 'input' ? { type: 'input', text, source: 'program' } : { type: 'output', text };
