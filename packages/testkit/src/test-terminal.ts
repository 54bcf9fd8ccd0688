import { PassThrough, Writable } from 'node:stream';
import { createEmulator, type Emulator, Pulse, type Screen, type UserTerminal } from '@hcom-grok/core';

/** Stands where the person would sit. Pass it as a launch's `terminal`, then type and read the screen. */
export class TestTerminal implements UserTerminal {
  readonly input = new PassThrough();
  readonly output: UserTerminal['output'];
  readonly emulator: Emulator;
  readonly #drawn = new Pulse();

  constructor({ columns = 120, rows = 40 } = {}) {
    this.emulator = createEmulator(columns, rows);
    const write = (data: Buffer, _: unknown, done: () => void) => {
      this.emulator.write(data);
      done();
    };
    this.output = Object.assign(new Writable({ write }), { columns, rows });
    this.emulator.xterm.onData((answer) => this.input.write(answer));
    this.emulator.xterm.onWriteParsed(() => this.#drawn.fire());
  }

  /** Sends keys exactly as given, escape sequences included. */
  press(keys: string): void {
    this.input.write(keys);
  }

  /** Pastes text, and waits until its last line shows. */
  async type(text: string): Promise<void> {
    this.press(`\x1b[200~${text}\x1b[201~`);
    await this.shows(text.slice(text.lastIndexOf('\n') + 1));
  }

  /** Pastes text, and then presses Enter. */
  async submit(text: string): Promise<void> {
    await this.type(text);
    this.press('\r');
  }

  /** Changes the terminal's size, as resizing its window would. */
  resize(columns: number, rows: number): void {
    this.emulator.xterm.resize(columns, rows);
    Object.assign(this.output, { columns, rows }).emit('resize');
  }

  /** Returns the screen once everything that was written has been drawn. */
  screen(): Promise<Screen> {
    return this.emulator.screen();
  }

  /** Returns the visible rows as plain text. */
  async text(): Promise<string> {
    return (await this.screen()).rows.join('\n');
  }

  /** Waits for a whole frame that holds the text or passes the test. */
  async shows(wanted: string | ((screen: Screen) => unknown), ms = 30_000): Promise<Screen> {
    const test = typeof wanted === 'string' ? ({ rows }: Screen) => rows.join('\n').includes(wanted) : wanted;
    const check = async () => {
      const screen = await this.screen();
      return !screen.midFrame && Boolean(test(screen)) && screen;
    };
    const screen = await this.#drawn.until(check, { ms });
    if (!screen) throw new Error(`The screen never showed ${wanted}:\n${await this.text()}`);
    return screen;
  }
}
