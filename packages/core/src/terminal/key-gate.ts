const KEY_GAP_MS = 15;

/**
 * Passes the person's input to the program, and can hold it back for a while. No input is lost or reordered.
 */
export class KeyGate {
  readonly #forward: (input: Buffer) => void;
  readonly #held: { input: Buffer; at: number }[] = [];
  #holds = 0;
  #draining: NodeJS.Timeout | undefined;

  constructor(forward: (input: Buffer) => void) {
    this.#forward = forward;
  }

  get holdsInput(): boolean {
    return this.#held.length > 0;
  }

  push(input: Buffer): void {
    if (this.#holds === 0 && !this.holdsInput) this.#forward(input);
    else this.#held.push({ input, at: performance.now() });
  }

  /** Holds input back until the returned function is called. */
  hold(): () => void {
    let holding = true;
    this.#holds++;
    return () => {
      if (holding && --this.#holds === 0) this.#drain();
      holding = false;
    };
  }

  /** Keys that arrive in one burst are taken for a paste, in which Enter means something else. */
  #drain(): void {
    clearTimeout(this.#draining);
    while (this.#holds === 0) {
      const key = this.#held.shift();
      if (!key) break;
      this.#forward(key.input);
      const pause = Math.min(((this.#held[0]?.at ?? key.at) - key.at) / 2, KEY_GAP_MS);
      if (pause < 1) continue;
      this.#draining = setTimeout(() => this.#drain(), pause);
      return;
    }
  }
}
