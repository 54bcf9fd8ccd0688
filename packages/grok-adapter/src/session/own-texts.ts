/** How far Grok's terminal may lag behind its record. */
const LAG_MS = 5000;

/**
 * Text of ours that may be in the composer. Grok copies a prompt there when it is interrupted before any output.
 * The terminal decides that by what it has drawn, so it can also bring back a prompt that the record shows as answered.
 */
export class OwnTexts {
  #unanswered: string | undefined;
  #answered: { text: string; at: number }[] = [];
  /** When the user pressed a key that may interrupt, if no other key has followed it. */
  interruptedAt: number | undefined;

  add(text: string, now: number): void {
    this.answered(now);
    this.#unanswered = text;
  }

  answered(now: number): void {
    if (this.#unanswered === undefined) return;
    this.#answered = this.#answered.filter(({ at }) => now - at < LAG_MS || this.#nearInterrupt(at));
    this.#answered.push({ text: this.#unanswered, at: now });
    this.#unanswered = undefined;
  }

  clear(): void {
    this.#unanswered = undefined;
    this.#answered = [];
  }

  get candidates(): string[] {
    const returned = this.#answered.filter(({ at }) => this.#nearInterrupt(at)).map(({ text }) => text);
    return this.#unanswered === undefined ? returned : [...returned, this.#unanswered];
  }

  #nearInterrupt(at: number): boolean {
    return this.interruptedAt !== undefined && Math.abs(at - this.interruptedAt) < LAG_MS;
  }
}
