import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseJson, readText } from 'hcom-grok/adapter';
import * as v from 'valibot';

const Register = v.array(v.object({ session_id: v.string(), pid: v.number() }));
/** Grok 1.0.5 registers a session only after its SessionStart hook has returned. */
const REGISTER_MS = 3000;
const POLL_MS = 5;

/**
 * Which sessions a terminal holds. A Grok that the agent's own hooks or servers start inherits our hooks, so a
 * session counts only if it is the first, or if Grok's register gives it the same terminal as the first.
 */
export class OwnSessions {
  readonly #file: string;
  readonly #verdicts = new Map<string, Promise<boolean>>();
  #holder: Promise<number | undefined> | undefined;
  /** Resolves once every session that has started so far has its verdict. */
  settled: Promise<unknown> = Promise.resolve();

  constructor(home: string) {
    this.#file = join(home, 'active_sessions.json');
  }

  /** Call at each SessionStart. It runs `follow` for a session of ours, and resolves when the hook should return. */
  async admit(id: string, follow: () => Promise<void>): Promise<void> {
    const first = this.#holder;
    const earlier = this.#verdicts.get(id);
    const isListed = this.#listed(id) !== undefined;
    this.#holder ??= this.#holderOf(id);
    const judge = async () => {
      // In a sandbox that keeps Grok from its register, both holders are undefined.
      const isOwn = !first || (await earlier) || (await this.#holderOf(id)) === (await first);
      if (isOwn) await follow();
      return isOwn;
    };
    const verdict = judge();
    this.#verdicts.set(id, verdict);
    this.settled = Promise.allSettled([this.settled, verdict]).then(() => {});
    if (!first || earlier || isListed) await verdict;
  }

  async has(id: string): Promise<boolean> {
    return (await this.#verdicts.get(id)) ?? false;
  }

  async #holderOf(id: string): Promise<number | undefined> {
    for (
      const deadline = performance.now() + REGISTER_MS;
      performance.now() < deadline;
      await sleep(POLL_MS)
    ) {
      const holder = this.#listed(id);
      if (holder) return holder;
    }
  }

  #listed(id: string): number | undefined {
    return parseJson(Register, readText(this.#file) ?? '')?.find(({ session_id }) => session_id === id)?.pid;
  }
}
