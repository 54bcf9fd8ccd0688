import type { AckPolicy } from './delivery/ack-policy.ts';
import type { Channels, DeliveryStrategy } from './delivery/strategy.ts';
import type { Activity, TurnOutcome } from './events.ts';
import type { Reaper } from './process/reaper.ts';
import type { UserTerminal } from './terminal/user-terminal.ts';
import type { NumberedExchange, TranscriptRange } from './transcript/exchange.ts';

export type Env = Readonly<Record<string, string | undefined>>;

/** All that is particular to one agent program. */
export interface Tool {
  readonly name: string;
  /** JSON from which another process can make this tool again: what its factory function was given. */
  readonly options?: unknown;
  /** The strategies that can be chosen by name. The first is the default. */
  readonly strategies: readonly [DeliveryStrategy, ...DeliveryStrategy[]];
  /** The default is `onReceipt`. */
  readonly ack?: AckPolicy;
  /** It has no terminal interface, so every launch is headless. */
  readonly headless?: boolean;
  /** A line to add to the primer. */
  readonly primer?: string;

  /**
   * Starts the agent. Mail flows from its first `idle` or `busy` status, so before that it reports the
   * session's id, and all of a resumed session's record. If it throws, it leaves nothing running.
   */
  start(launch: Launch): Promise<Session>;

  /** For `status`: its program's path. It throws, naming the fix, if there is none. */
  locate?(env: Env): string;
  /** The oldest and the newest version that the tests run. */
  readonly tested?: { oldest: string; newest: string };

  /** A tool without this cannot be resumed or forked. */
  readonly sessions?: {
    /** Where a saved session ran and where its transcript is, or undefined if there is no such session. `lastCwd` is where the bus last saw it. */
    find(id: string, env: Env, lastCwd?: string): Promise<{ cwd: string; transcript?: string } | undefined>;
    /** The user's arguments for a resume or a fork, from those of the last launch and any new ones. Pure. */
    mergeArgs(saved: readonly string[], next: readonly string[]): string[];
  };
  readTranscript?(file: string, range: TranscriptRange): Promise<NumberedExchange[]>;
}

export interface Launch {
  readonly name: string;
  readonly cwd: string;
  /** The whole environment, with the agent's identity, and `hcom-grok` on its PATH. */
  readonly env: Env;
  /** The user's arguments for the tool. */
  readonly args: readonly string[];
  /** Arguments from the user's config. Those in `args` win. */
  readonly defaultArgs: readonly string[];
  readonly primer: string;
  readonly origin: { type: 'new' } | { type: 'resume' | 'fork'; sessionId: string };
  /** The person's terminal; `hidden` for one that nobody sits at; undefined for headless. */
  readonly terminal: UserTerminal | 'hidden' | undefined;
  readonly strategy: DeliveryStrategy;
  /** Whether the commands in `PREAPPROVED` may run with no permission prompt. */
  readonly preapprove: boolean;
  /** The folder that the agent must be able to write to in order to send, unless there is a `server`. */
  readonly stateDir: string;
  /** The PostgreSQL server that the agent must be able to reach in order to send, fit to print. */
  readonly server?: string;
  readonly host: Host;
  /** Aborts if the launch is given up. */
  readonly signal: AbortSignal;
}

/** What the launching process does for a tool. */
export interface Host {
  /** Never throws. */
  observe(observation: Observation): void;
  /** Resolves once waiting mail has had its chance at the channels that are open now. Never rejects. */
  deliver(): Promise<void>;
  /** Asks `onPermission`, or shows the agent as blocked until `approve` or `deny`. False if aborted. */
  permit(request: PermissionRequest, signal?: AbortSignal): Promise<boolean>;
  /** Ends processes and removes folders if this process dies without doing so. */
  readonly reaper: Reaper;
  /** The environment for a process that agents share, where a variable holds the session id of each. */
  sharedEnv(sessionVariable: string): Promise<Env>;
}

export interface PermissionRequest {
  /** One line that says what would happen. */
  title: string;
  tool?: string;
  input?: unknown;
}

/** One running agent. */
export interface Session {
  /** Called only while mail waits. Report `changed` when the answer may differ. */
  channels(): Channels | Promise<Channels>;
  /** Hands text over, and resolves without waiting for the turn. It throws only if the tool did not take it. */
  offer(channel: string, text: string): Promise<void>;
  /** Starts a turn with no mail. Resolves to false if it turned out not to be safe, and nothing was sent. */
  wake?(channel: string): Promise<boolean>;
  interrupt(): Promise<void>;
  screen?(): Promise<string | undefined>;
  /** Ends it and all its helpers. Safe to call twice. */
  stop(): Promise<void>;
  /** Resolves, never rejects, once it has ended for any reason and its helpers are gone. */
  readonly exited: Promise<Exit>;
}

export interface Exit {
  code: number;
  reason?: string;
}

export type Observation =
  /** Stay `busy` while the tool still has offered text in a queue. */
  | { type: 'status'; status: 'starting' | 'idle' | 'busy' | 'blocked'; reason?: string }
  /** The conversation in front. Report it again when the user switches to another. */
  | { type: 'session'; id: string; cwd?: string; transcript?: string }
  /** How this launch gets its mail, and why, for `list`. */
  | { type: 'route'; route: string; reason: string }
  /**
   * The tool's record shows this text going to the model: a prompt, a hook's context or a tool's result. Text
   * that `floats` is moved behind each later prompt, until the model has answered.
   */
  | { type: 'input'; text: string; floats?: boolean }
  /** The record shows model output, after all input reported so far. */
  | { type: 'output' }
  /**
   * The record is about to be reported from its start again. Without this, old output would answer new input.
   */
  | { type: 'rereading' }
  /** The tool took unanswered input out of the conversation again. */
  | { type: 'withdrawn'; text: string }
  /** The conversation does not hold this agent's primer, which then rides with its next mail. */
  | { type: 'unprimed' }
  /** The person submitted a prompt of their own. */
  | { type: 'prompted' }
  /** The person pressed a key. */
  | { type: 'key' }
  /** The model stopped. Report it after the turn's `input` and `output`, and before any continuation. */
  | { type: 'finished'; outcome: TurnOutcome; text: string; error?: string; backgroundWork?: boolean }
  /** A channel may have opened. */
  | { type: 'changed' }
  | Activity;
