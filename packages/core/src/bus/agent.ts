import type { PermissionRequest } from '../agent/host.ts';
import type { Exit } from '../agent/session.ts';
import { HcomError } from '../errors.ts';
import type { Status } from '../events.ts';
import { notRunning } from '../host/commands.ts';
import type { ResumeOptions } from '../host/launch-options.ts';
import type { Call } from '../host/protocol.ts';
import type { MemberInfo } from '../store/find-members.ts';
import { statusOf } from '../store/find-members.ts';
import type { Store } from '../store/store.ts';
import type { NumberedExchange, TranscriptRange } from '../transcript/exchange.ts';
import { type Abortable, abortable } from '../util/waiting.ts';
import { hasMailInProgress } from './inbox.ts';

/** What a bus does for the handle of one agent. */
export interface AgentLink extends Pick<Agent, 'info' | 'transcript' | 'retry' | 'fork'> {
  store: Store;
  call: Call;
  /** Only for an agent that runs in this process. */
  exited: Promise<Exit> | undefined;
}

/** A handle on an agent, in whichever process it runs. */
export class Agent implements AsyncDisposable {
  readonly name: string;
  /** It runs in this process, and ends when the bus closes. */
  readonly local: boolean;
  readonly #link: AgentLink;

  /** @internal */
  constructor(name: string, link: AgentLink) {
    this.name = name;
    this.local = link.exited !== undefined;
    this.#link = link;
  }

  /** Returns its status, route, waiting mail and token usage, as `bus.member` does. */
  info(): Promise<MemberInfo> {
    return this.#link.info();
  }

  /**
   * Resolves when it is idle, and no mail is about to wake it. Rejects if it stops.
   *
   * @example
   * ```ts
   * await me.send(agent.name, 'Fix the build.');
   * await agent.idle({ signal: AbortSignal.timeout(600_000) });
   * ```
   */
  async idle(options: Abortable = {}): Promise<void> {
    const { store } = this.#link;
    await store.until(async () => {
      // Mail is read first: by the time it is delivered, the status says that a turn began.
      const hasMail = await store.read((db) => hasMailInProgress(db, this.name));
      const status = await this.#status();
      if (status === 'stopped') throw notRunning(this.name);
      return status === 'idle' && !hasMail;
    }, options);
  }

  /** Resolves once it has ended. Only an agent that runs in this process has an exit code. */
  async exited({ signal }: Abortable = {}): Promise<Partial<Exit>> {
    if (this.#link.exited) return abortable(this.#link.exited, signal);
    await this.#link.store.until(async () => (await this.#status()) === 'stopped', { signal });
    return {};
  }

  /** Ends it. Its mail waits for a resume. */
  async stop(): Promise<void> {
    await this.#link.call({ type: 'stop' }).catch((error) => {
      if (!(error instanceof HcomError && ['stopped', 'closed'].includes(error.code))) throw error;
    });
  }

  /** Ends its turn, if it is in one. */
  async interrupt(): Promise<void> {
    await this.#link.call({ type: 'interrupt' });
  }

  /**
   * Allows its oldest permission request, this once, and returns that request.
   *
   * @example
   * ```ts
   * if ((await agent.info()).status === 'blocked') console.log((await agent.approve()).title);
   * ```
   */
  approve(): Promise<PermissionRequest> {
    return this.#link.call({ type: 'approve' });
  }

  /** Refuses its oldest permission request, and returns that request. */
  deny(): Promise<PermissionRequest> {
    return this.#link.call({ type: 'deny' });
  }

  /** Returns its terminal's screen as plain text. It rejects for an agent that has no terminal. */
  screen(): Promise<string> {
    return this.#link.call({ type: 'screen' });
  }

  /** Returns what the model has said so far in its running turn, or an empty string. */
  liveText(): Promise<string> {
    return this.#link.call({ type: 'liveText' });
  }

  /**
   * Returns its conversation, or a range of it, whether it is running or stopped.
   *
   * @example
   * ```ts
   * const [latest] = await agent.transcript({ last: 1 });
   * console.log(latest?.assistant);
   * ```
   */
  transcript(range?: TranscriptRange): Promise<NumberedExchange[]> {
    return this.#link.transcript(range);
  }

  /** Releases its parked mail, and returns the ids. */
  retry(): Promise<number[]> {
    return this.#link.retry();
  }

  /** Starts a new agent, with its own name and inbox, on a copy of this conversation. */
  fork(options?: ResumeOptions): Promise<Agent> {
    return this.#link.fork(options);
  }

  /** Stops it at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  #status(): Promise<Status> {
    const { store } = this.#link;
    return store.read((db) => statusOf(store.backend, db, this.name));
  }
}
