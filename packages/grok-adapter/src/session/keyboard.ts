import type { Screen, TerminalHost } from '@hcom-grok/core';
import { findInputArea } from '../composer/input-area.ts';
import { composerRows, composerWidth, readComposer } from '../composer/read-composer.ts';
import { OwnTexts } from './own-texts.ts';

const CTRL_C = '\x03';
/** Ctrl+C in its plain and kitty forms, Esc, or a click, which may be on the stop button. */
const MAY_INTERRUPT = /\x03|\x1b\[99;5[:\d]*u|^\x1b$|\x1b\[27[;:\d]*u|\x1b\[<0;\d+;\d+[Mm]/;
const ECHO_MS = 5000;
/** A key counts as handled this long after it was drawn, or after `UNDRAWN_MS` if it drew nothing. */
const DRAWN_MS = 250;
const UNDRAWN_MS = 3000;

const squeezed = (text: string) => text.replace(/\s/g, '');

/** All that we ever type into Grok, and the proof that must come first. */
export class Keyboard {
  readonly #terminal: TerminalHost;
  readonly #recheck: () => void;
  readonly #own = new OwnTexts();
  #lastKey = { at: -Infinity, drawn: true, mayInterrupt: false };
  #typing = false;
  #submitted = false;
  #timer: NodeJS.Timeout | undefined;
  /** When a key that may interrupt was last pressed. */
  interruptedAt = -Infinity;
  /** When Enter was last pressed, by the user or by us. */
  enteredAt = -Infinity;

  constructor(terminal: TerminalHost, recheck: () => void) {
    this.#terminal = terminal;
    this.#recheck = recheck;
  }

  onKey(input: Buffer): void {
    const keys = input.toString('latin1');
    const at = performance.now();
    this.#lastKey = { at, drawn: false, mayInterrupt: MAY_INTERRUPT.test(keys) };
    if (this.#lastKey.mayInterrupt) this.interruptedAt = at;
    this.#own.interruptedAt = this.#lastKey.mayInterrupt ? at : undefined;
    if (/\r|\x1b\[13[;:\d]*u/.test(keys)) this.enteredAt = at;
  }

  onOutput(): void {
    this.#lastKey.drawn = true;
  }

  /** Grok may copy this into the composer if the turn that it starts is interrupted. */
  mayReturn(text: string): void {
    if (!this.#typing) this.#own.add(text, performance.now());
  }

  /** The model has begun to answer. */
  onAnswer(): void {
    if (!this.#typing) this.#own.answered(performance.now());
  }

  /** True if text can be typed now, or else why not. */
  async readiness(): Promise<true | string> {
    const composer = readComposer(await this.#terminal.screen());
    if (composer.kind === 'draft') return 'the user has a draft in the composer';
    if (composer.kind === 'busy') return 'Grok is busy';
    if (composer.kind === 'unsafe') return composer.reason;
    return this.#keysHandled() || 'the user is typing';
  }

  /**
   * Types the text and presses Enter once, if the screen proves an empty composer before, and exactly that
   * text after. `idle` is asked at both points. The user's keys wait meanwhile. Text with a line break needs `paste`.
   */
  async submit(text: string, idle: () => boolean, { paste = false } = {}): Promise<boolean> {
    if (this.#typing) return false;
    const release = this.#terminal.keys.hold();
    this.#typing = true;
    try {
      const width = composerWidth(await this.#terminal.screen()) ?? 0;
      if (
        (await this.readiness()) !== true ||
        text.split('\n').some((line) => line.length >= width) ||
        !idle()
      )
        return false;
      this.#own.add(text, performance.now());
      this.#terminal.type(paste ? `\x1b[200~${text}\x1b[201~` : text);
      const echo = (screen: Screen) => {
        const { kind } = readComposer(screen);
        if (composerRows(screen)?.join('\n') === text) return 'exact';
        return !screen.midFrame && (kind === 'busy' || kind === 'unsafe' || !idle()) && 'disturbed';
      };
      if ((await this.#terminal.until(echo, ECHO_MS)) !== 'exact' || !idle()) return false;
      this.#terminal.write('\r');
      this.enteredAt = performance.now();
      this.#submitted = true;
      return true;
    } finally {
      this.#typing = false;
      release();
    }
  }

  /** A turn began, so what we submitted has left the composer. */
  onTurn(): void {
    this.#submitted = false;
  }

  /** Clears the composer if it is proven to hold our own text and nothing else. Call it only between turns. */
  async eraseOwnText(): Promise<void> {
    // A slow terminal still shows what we submitted, and Ctrl+C would then end its turn.
    if (
      this.#own.candidates.length === 0 ||
      this.#typing ||
      (this.#submitted && performance.now() - this.enteredAt < ECHO_MS)
    )
      return;
    const screen = await this.#terminal.screen();
    const area = screen.cursor.visible && !screen.midFrame ? findInputArea(screen) : undefined;
    const shown = squeezed(area?.lines.map((line) => line.replace(/[▁-█]$/, '')).join('') ?? '');
    if (shown === '' || this.#typing) return;
    const { mayInterrupt } = this.#lastKey;
    const isShown = (own: string) =>
      own === shown
        ? mayInterrupt || this.#keysHandled()
        : // Long text scrolls or folds. Then the proof is that Grok put it there, and no key has followed.
          mayInterrupt && own.endsWith(shown) && shown.includes('</hcom');
    if (!this.#own.candidates.map(squeezed).some(isShown)) return;
    this.#own.clear();
    this.#terminal.write(CTRL_C);
  }

  /** Presses Ctrl+C for a caller, unless it would clear the user's draft instead of ending the turn. */
  async interrupt(): Promise<boolean> {
    const release = this.#terminal.keys.hold();
    try {
      const screen = await this.#terminal.until(
        (frame) => readComposer(frame).kind !== 'empty' && frame,
        1000,
      );
      if (!screen) return true;
      if ((screen.cursor.visible && findInputArea(screen)?.lines.join('').trim()) || !this.#keysHandled())
        return false;
      this.#terminal.write(CTRL_C);
      this.onKey(Buffer.from(CTRL_C));
      return true;
    } finally {
      release();
    }
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  /** A key that Grok has not drawn yet may be the start of a draft. */
  #keysHandled(): boolean {
    const { at, drawn } = this.#lastKey;
    const left = at + (drawn ? DRAWN_MS : UNDRAWN_MS) - performance.now();
    if (left <= 0 && !this.#terminal.keys.holdsInput) return true;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#recheck, Math.max(left, 0) + 10);
    return false;
  }
}
