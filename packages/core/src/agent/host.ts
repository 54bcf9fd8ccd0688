import type { Reaper } from '../process/reaper.ts';
import type { Env } from '../settings.ts';
import type { Conversation } from './conversation.ts';
import type { Decode, Entry, TurnEnd } from './entry.ts';

/** What the process that launched an agent does for its adapter. No method throws or rejects. */
export interface Host {
  /** What core has derived from the entries so far. */
  readonly conversation: Conversation;
  /** Reports what has just happened. */
  emit(...entries: Entry[]): void;
  /** Reports what a conversation held already. Mail that is in it is never sent again. */
  replay(...entries: Entry[]): void;
  /** Replays the file that holds the conversation, and emits what each later `read` finds. */
  follow(file: string, decode: Decode, options?: FollowOptions): RecordFollower;
  /** Calls back after each entry that is not history, and when a turn ends in any other way. */
  watch(listener: (entry: Entry | undefined) => void): void;
  /**
   * For a tool that says its turn is over before its record does. The agent stays busy until the record ends the
   * turn, `caughtUp` is true, or `ms` have passed.
   */
  expectTurnEnd(expected: ExpectedEnd): PendingEnd;

  /** Names the conversation in front. A new id starts core's knowledge of it afresh. */
  setSession(session: SessionInfo): void;
  /** Says how this launch gets its mail, and why, for `list`. */
  setRoute(route: string, reason: string): void;
  /** Overrides the status, which is otherwise `busy` in a turn and `idle` between turns. Undefined lifts it. */
  hold(hold: Hold | undefined): void;
  /** Has waiting mail try the session's channels again. */
  channelsChanged(): void;
  /** The person pressed a key. After an interrupt, that keeps mail waiting. */
  keyPressed(): void;
  /** Sends the primer with the next mail, unless the conversation holds it. */
  restorePrimer(): void;

  /**
   * For a hook that keeps its tool waiting. It gives waiting mail one chance at the session's open channels, and
   * at `channel`, which is open only during this call. It resolves to the mail that took `channel`, if any did.
   */
  takeMail(channel?: string): Promise<string | undefined>;
  /** Asks `onPermission`, or shows the agent as blocked until `approve` or `deny`. False if aborted. */
  permit(request: PermissionRequest, signal?: AbortSignal): Promise<boolean>;
  /** Ends processes and removes folders if this process dies without doing so. */
  readonly reaper: Reaper;
  /** The environment for a process that agents share, where a variable holds the session id of each. */
  sharedEnv(sessionVariable: string): Promise<Env>;
}

export interface SessionInfo {
  id: string;
  cwd?: string;
  /** The file that the tool's `readTranscript` takes. */
  transcript?: string;
}

export interface Hold {
  status: 'starting' | 'busy' | 'blocked';
  reason?: string;
}

export interface FollowOptions {
  /** Entries stamped before this time are history. By default, history is what the file holds at first. */
  since?: number;
  /** Called whenever the file is about to be read from its start. */
  onRestart?(): void;
}

export interface RecordFollower {
  /** Emits the lines that were added. A file that was rewritten is replayed. A file that is missing is waited for. */
  read(): void;
  /** Goes on at the same line of a file that was renamed. */
  moveTo(file: string): void;
}

export interface ExpectedEnd {
  ms: number;
  /** By default the turn is `done` if the model's last reply was final, and `interrupted` if not. */
  ending?(): TurnEnd;
  /** Whether the record has all of the turn. It is asked at once, and after each `emit` and each line. */
  caughtUp?(): boolean;
}

export interface PendingEnd {
  /** False once the turn has ended, or this was cancelled. */
  readonly waiting: boolean;
  endNow(): void;
  cancel(): void;
}

export interface PermissionRequest {
  /** One line that says what would happen. */
  title: string;
  tool?: string;
  input?: unknown;
}
