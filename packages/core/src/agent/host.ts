import type { Channels } from '../delivery/strategy.ts';
import type { Activity, TurnOutcome } from '../events.ts';
import type { Reaper } from '../process/reaper.ts';
import type { Env } from '../tool.ts';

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
