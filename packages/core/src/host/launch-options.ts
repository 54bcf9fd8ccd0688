import type { PermissionRequest } from '../agent/host.ts';
import type { PermissionAnswer } from '../agent/permissions.ts';
import type { AckPolicy } from '../delivery/ack-policy.ts';
import type { Clock, Limits } from '../delivery/clock.ts';
import type { DeliveryStrategy } from '../delivery/strategy.ts';
import type { Env } from '../settings.ts';
import type { UserTerminal } from '../terminal/user-terminal.ts';
import type { Tool } from '../tool.ts';
import type { ObjectReference, Reference } from './reference.ts';

/** A tool, or a reference to one. */
export type ToolChoice = Tool | Reference | ObjectReference;

export interface LaunchOptions {
  /** The default is a new, short one. */
  name?: string;
  /** The group that `@tag` reaches. */
  tag?: string;
  cwd?: string;
  /** Added to the bus's environment. Undefined removes a variable. */
  env?: Env;
  /** Passed to the tool. */
  args?: readonly string[];
  headless?: boolean;
  /**
   * It runs in a background process, and outlives this one. With `auto` it does so unless it takes this
   * process's terminal.
   */
  detached?: boolean | 'auto';
  /**
   * `here` is this process's terminal, `hidden` one that nobody sits at, and `tmux` a new pane. Any other
   * string is a command that opens a window and runs its arguments. The default is the first of these that is
   * available: this terminal, tmux, the configured command, or no terminal.
   */
  terminal?: 'here' | 'hidden' | 'tmux' | (string & {}) | UserTerminal;
  /** A strategy, the name of one of the tool's own, or a module. A string is short for `{ use }`. */
  strategy?: DeliveryStrategy | Reference | ObjectReference | string;
  /** An ack policy, the name of a built-in one, or a module. A string is short for `{ use }`. */
  ack?: AckPolicy | Reference | ObjectReference | string;
  /** Called for each permission request of a headless agent. Only true or `allow` allows; a throw denies. */
  onPermission?(request: PermissionRequest & { agent: string }): PermissionAnswer | Promise<PermissionAnswer>;
  limits?: Partial<Limits>;
  clock?: Clock;
  /** Gives up the launch. It has no effect on an agent that is ready. */
  signal?: AbortSignal;
}

export interface ResumeOptions extends LaunchOptions {
  /** Needed only for a tool that is neither built in nor a module, and that this bus has not launched. */
  tool?: ToolChoice;
}

/** What an agent needs besides its spec: the objects that the spec names, and all that is never saved. */
export interface LiveParts extends Pick<LaunchOptions, 'onPermission' | 'clock' | 'signal'> {
  tool: Tool;
  strategy: DeliveryStrategy;
  ack: AckPolicy | undefined;
  env: Env;
  terminal?: UserTerminal;
}
