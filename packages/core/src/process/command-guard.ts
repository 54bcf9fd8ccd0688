import { coalesce } from '../util/coalesce.ts';
import { endGroups, groupsBelow, signalGroup } from './groups.ts';
import type { Reaper } from './reaper.ts';

const LOOK_MS = 250;

/**
 * Remembers an agent's shell commands. A killed agent cannot end them, and they can no longer be found as its
 * descendants.
 */
export class CommandGuard {
  readonly #agent: () => number | undefined;
  readonly #reaper: Reaper;
  readonly #watched = new Map<number, () => void>();
  #timer: NodeJS.Timeout | undefined;
  readonly #lookInTurn = coalesce(() => this.#look());

  constructor(agent: () => number | undefined, reaper: Reaper) {
    this.#agent = agent;
    this.#reaper = reaper;
  }

  /** Call with true when a command may be about to run, and with false when the agent has ended its turn. */
  follow(running: boolean): void {
    if (running) this.#timer ??= setInterval(this.#lookInTurn, LOOK_MS).unref();
    else this.#release();
  }

  /** Call as soon as the agent has died. */
  end(): Promise<void> {
    const ending = endGroups([...this.#watched.keys()]);
    this.#release();
    return ending;
  }

  #release(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    for (const forget of this.#watched.values()) forget();
    this.#watched.clear();
  }

  async #look(): Promise<void> {
    // A group that has ended is dropped at once, before its number can be given to another.
    for (const [group, forget] of this.#watched)
      if (!signalGroup(group, 0) && this.#watched.delete(group)) forget();
    const agent = this.#agent();
    const timer = this.#timer;
    const groups = agent && timer ? await groupsBelow(agent) : [];
    if (timer !== this.#timer) return;
    for (const group of groups)
      if (!this.#watched.has(group)) this.#watched.set(group, this.#reaper.watch({ group }));
  }
}
