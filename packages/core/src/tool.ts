import type { Host } from './agent/host.ts';
import type { Session } from './agent/session.ts';
import type { AckPolicy } from './delivery/ack-policy.ts';
import type { DeliveryStrategy } from './delivery/strategy.ts';
import type { FlagTable } from './flags/table.ts';
import type { Env } from './settings.ts';
import type { UserTerminal } from './terminal/user-terminal.ts';
import type { NumberedExchange, TranscriptRange } from './transcript/exchange.ts';

/** Makes each built-in tool from its options, by name. */
export type ToolLoaders = Readonly<Record<string, (options: never) => Promise<Tool>>>;

/** An adapter: everything that is specific to one agent program. */
export interface Tool {
  readonly name: string;
  /** Its command line. Without a table no argument is checked, and a merge keeps every word. */
  readonly flags?: FlagTable;
  /** The strategies that can be chosen by name. The first is the default. */
  readonly strategies: readonly [DeliveryStrategy, ...DeliveryStrategy[]];
  /** The default is `onReceipt`. */
  readonly ack?: AckPolicy;
  /** It has no terminal interface, so every launch is headless. */
  readonly headless?: boolean;
  /** A line to add to the primer. */
  readonly primer?: string;

  /**
   * Starts the agent. Mail flows once this resolves, unless the status is held at `starting`. Before that it must
   * name the session, and replay a resumed session's record. If it throws, it leaves nothing running.
   */
  start(launch: Launch): Promise<Session>;

  /** For `status`: its program's path. It throws, naming the fix, if there is none. */
  locate?(env: Env): string;
  /** The oldest and the newest version that the tests run. */
  readonly tested?: { oldest: string; newest: string };

  /** A tool without this cannot be resumed or forked. */
  readonly sessions?: {
    /**
     * Where a saved session ran and where its transcript is, or undefined if there is no such session.
     * `lastCwd` is where the bus last saw it.
     */
    find(id: string, env: Env, lastCwd?: string): Promise<{ cwd: string; transcript?: string } | undefined>;
  };
  readTranscript?(file: string, range: TranscriptRange): Promise<NumberedExchange[]>;
}

export interface Launch {
  readonly name: string;
  readonly cwd: string;
  /** The whole environment, with the agent's identity, and `hcom-grok` on its PATH. */
  readonly env: Env;
  /** The arguments for the tool. The config's, the saved ones and the new ones are already merged and checked. */
  readonly args: readonly string[];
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
