import { type HookCall, isPreapproved, type Launch } from 'hcom-grok/adapter';
import { type HookEvent, type Place, readPayload } from './payload.ts';

/** Each Claude gives its hooks its own process id here, so a copy that the agent starts has another. */
export const PID_VARIABLE = 'CLAUDE_PID';
/** Why the `hook` channel is closed, whenever no hook is waiting. */
export const NO_HOOK = 'it is not between tool calls';

export interface HookListener {
  /** A session came to the front, or was compacted. */
  entered(place: Place): void;
  /** Catches up with the transcript, and says whether a hook may carry mail now. */
  takesMail(): boolean;
  readonly watchPaths?: readonly string[];
}

/** Answers one agent's hooks. */
export class HookHandler {
  readonly #launch: Launch;
  readonly #listener: HookListener;
  /** Claude's own process, which is not the one that we started if `claude` is a wrapper. */
  pid: number | undefined;

  constructor(launch: Launch, listener: HookListener) {
    this.#launch = launch;
    this.#listener = listener;
  }

  async answer({ payload, mark }: HookCall): Promise<object | undefined> {
    const pid = Number(mark);
    const event = readPayload(payload);
    // Nothing that the agent starts can run before its own first hook.
    if (event?.name === 'SessionStart') this.pid ??= pid;
    if (!event || pid !== this.pid) return;
    const output = await this.#output(event);
    return output && { hookSpecificOutput: { hookEventName: event.name, ...output } };
  }

  async #output({ name, place, subagent, command = '' }: HookEvent): Promise<object | undefined> {
    const { primer, preapprove, host } = this.#launch;
    const { watchPaths } = this.#listener;
    // The user's deny and ask rules outrank a hook's approval.
    if (name === 'PreToolUse')
      return preapprove && isPreapproved(command) ? { permissionDecision: 'allow' } : undefined;
    // A change of folder replaces the list of watched files.
    if (name === 'CwdChanged') return { watchPaths };
    if (subagent) return;
    if (name === 'SessionStart') {
      this.#listener.entered(place);
      return { additionalContext: primer, watchPaths };
    }
    const mail = this.#listener.takesMail() ? await host.takeMail('hook') : undefined;
    return mail === undefined ? undefined : { additionalContext: mail };
  }
}
