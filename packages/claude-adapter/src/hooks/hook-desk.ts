import { join } from 'node:path';
import { type HookCall, isFile, isPreapproved, type Launch } from '@hcom-grok/core';
import { findTranscript } from '../records/saved-session.ts';
import { type HookEvent, type Place, readPayload } from './payload.ts';

/** Each Claude gives its hooks its own process id here, so a copy that the agent starts has another. */
export const PID_VARIABLE = 'CLAUDE_PID';

export interface HookListener {
  /** A session came to the front, or was compacted. */
  entered(place: Place): void;
  /** Catches up with the transcript. */
  refresh(): void;
  readonly watchPaths?: readonly string[];
}

/** Answers one agent's hooks, and is its `hook` channel. */
export class HookDesk {
  readonly #launch: Launch;
  readonly #listener: HookListener;
  #pid: number | undefined;
  #waiting: { text?: string } | undefined;

  constructor(launch: Launch, listener: HookListener) {
    this.#launch = launch;
    this.#listener = listener;
  }

  /** Claude's own process, which is not the one that we started if `claude` is a wrapper. */
  get pid(): number | undefined {
    return this.#pid;
  }

  get channel(): true | string {
    return this.#waiting && this.#waiting.text === undefined ? true : 'it is not between tool calls';
  }

  offer(text: string): void {
    if (!this.#waiting || this.channel !== true) throw new Error('its hook had already returned');
    this.#waiting.text = text;
  }

  async answer({ payload, mark }: HookCall): Promise<object | undefined> {
    const pid = Number(mark);
    const event = readPayload(payload);
    // Nothing that the agent starts can run before its own first hook.
    if (event?.name === 'SessionStart') this.#pid ??= pid;
    if (!event || pid !== this.#pid) return;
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
      // For a session that was resumed in another folder, Claude names a file that it never writes.
      const found = isFile(place.transcript)
        ? undefined
        : await findTranscript(join(place.transcript, '../..'), place.id);
      this.#listener.entered({ ...place, transcript: found ?? place.transcript });
      return { additionalContext: primer, watchPaths };
    }
    const waiting: { text?: string } = {};
    this.#listener.refresh();
    this.#waiting = waiting;
    await host.deliver();
    if (this.#waiting === waiting) this.#waiting = undefined;
    return waiting.text === undefined ? undefined : { additionalContext: waiting.text };
  }
}
