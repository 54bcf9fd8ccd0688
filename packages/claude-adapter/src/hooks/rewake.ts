import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from 'hcom-grok/adapter';

/** Holds the letter's path. */
export const REWAKE_VARIABLE = 'HCOM_GROK_LETTER';

/** Claims the letter by renaming it, so that only one run prints it. Exit code 2 starts a turn. */
export const REWAKE_COMMAND = `set -- "$${REWAKE_VARIABLE}"; [ -f "$1" ] && mv "$1" "$1.$$" 2>/dev/null || exit 0; cat "$1.$$" >&2; rm "$1.$$"; exit 2`;

const TRIGGER_FILES = 8;

/** Starts a turn with no socket and no key: Claude watches a folder, and runs a hook when a file in it changes. */
export class Rewake {
  readonly watched: string;
  readonly #letter: string;
  #triggered = 0;

  constructor(folder: string) {
    this.#letter = join(folder, 'letter');
    this.watched = join(folder, 'wake');
    mkdirSync(this.watched);
    for (let index = 0; index < TRIGGER_FILES; index++) writeFileSync(this.#triggerFile(index), '');
  }

  get env(): Record<string, string> {
    return { [REWAKE_VARIABLE]: this.#letter };
  }

  send(text: string): void {
    writeAtomically(this.#letter, text);
    this.trigger();
  }

  /** Claude acts on a removal in a tenth of a second, and on a new file after half of one, so files take turns. */
  trigger(): void {
    writeFileSync(this.#triggerFile(this.#triggered), '');
    rmSync(this.#triggerFile(++this.#triggered), { force: true });
  }

  /** Takes back a letter that no hook has claimed. */
  takeBack(): void {
    rmSync(this.#letter, { force: true });
  }

  #triggerFile(index: number): string {
    return join(this.watched, String(index % TRIGGER_FILES));
  }
}
