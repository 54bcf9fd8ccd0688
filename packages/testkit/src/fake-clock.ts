import { setImmediate as settle } from 'node:timers/promises';
import type { Clock } from '@hcom-grok/core';

/**
 * A clock that moves only when told. Pass it as a launch's `clock`.
 *
 * @example
 * ```ts
 * import { FakeClock, memoryTool } from 'hcom-grok/testing';
 *
 * const clock = new FakeClock();
 * await bus.launch(memoryTool(), { headless: true, clock });
 * await clock.advance(10_000);
 * ```
 */
export class FakeClock implements Clock {
  #now = 0;
  readonly #timers = new Set<{ at: number; callback(): void }>();

  now(): number {
    return this.#now;
  }

  after(ms: number, callback: () => void): () => void {
    const timer = { at: this.#now + ms, callback };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  /** Moves time on, and runs each timer that falls due, in order. Work that needs no I/O finishes after each. */
  async advance(ms: number): Promise<void> {
    const end = this.#now + ms;
    for (;;) {
      await settle();
      const [next] = [...this.#timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
      if (!next) break;
      this.#timers.delete(next);
      this.#now = Math.max(this.#now, next.at);
      next.callback();
    }
    this.#now = end;
  }
}
