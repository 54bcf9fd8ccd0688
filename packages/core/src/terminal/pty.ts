import { constants } from 'node:os';
import type { IPty } from 'node-pty';
import type { Exit } from '../agent/session.ts';
import type { ProcessOptions } from '../process/child.ts';
import { endGroup, endWithCommands } from '../process/groups.ts';
import { requireLazily } from '../process/require.ts';
import { Pulse, within } from '../util/waiting.ts';
import { loadPty } from './addon.ts';
import { Job } from './job-control.ts';
import { KeyGate } from './key-gate.ts';
import { trackModes } from './modes.ts';
import { createEmulator, type Emulator, type Screen } from './screen.ts';
import { holdsKey, type UserTerminal } from './user-terminal.ts';

export interface PtyOptions extends ProcessOptions {
  /** Without one, the terminal is hidden, and answers the program's queries itself. */
  user: UserTerminal | undefined;
  /** The person's input, as it goes to the program. */
  onKey?(input: Buffer): void;
  onOutput?(): void;
}

const EXIT_MS = 500;
const HIDDEN_SIZE = { columns: 120, rows: 40 };

/** Runs a program on a pseudo-terminal, passing everything through, while keeping a copy of its screen. */
export class Pty {
  readonly exited: Promise<Exit>;
  readonly keys = new KeyGate((input) => this.#forward(input));
  readonly #options: PtyOptions;
  readonly #pty: IPty;
  readonly #emulator: Emulator;
  readonly #drawn = new Pulse();
  #running = true;
  /** The program's process group. With a person at the terminal, a shell of ours comes first. */
  #group: number;

  constructor(command: string, args: readonly string[], options: PtyOptions) {
    const { user, cwd, env, reaper } = options;
    const { columns, rows } = sizeOf(user);
    this.#options = options;
    this.#emulator = createEmulator(columns, rows);
    const name = (user && env.TERM) || 'xterm-256color';
    const program = { file: command, args: [...args], env: definedOnly({ ...env, ...reaper.env }) };
    const job = user && new Job(program);
    const run = job?.command ?? program;
    this.#pty = loadPty().spawn(run.file, run.args, {
      name,
      cols: columns,
      rows,
      cwd,
      env: run.env,
      encoding: null,
    });
    this.#group = this.#pty.pid;
    const watches = [reaper.watch({ group: this.#group })];

    this.#pty.onData((data) => {
      user?.output.write(data);
      this.#emulator.write(data);
    });
    this.#emulator.xterm.onWriteParsed(() => {
      this.#drawn.fire();
      options.onOutput?.();
    });
    if (!user) this.#emulator.xterm.onData((answer) => this.write(answer));
    const seat = user && this.#connect(user);
    job?.follow(this.#emulator.xterm, this.#pty.pid, {
      started: (group) => {
        this.#group = group;
        watches.push(reaper.watch({ group }));
      },
      stopped: () => seat?.suspend(),
    });

    this.exited = new Promise((resolve) => {
      this.#pty.onExit(async ({ exitCode, signal }) => {
        this.#running = false;
        await this.screen();
        job?.close();
        seat?.disconnect();
        const exit = exitOf(signal ? 128 + signal : exitCode);
        // A wrapper that was killed leaves its program behind.
        if (exit.reason) await endGroup(this.#group);
        for (const forget of watches) forget();
        this.#drawn.fire();
        resolve(exit);
      });
    });
  }

  get pid(): number {
    return this.#group;
  }

  write(data: string | Buffer): void {
    if (this.#running) this.#pty.write(data);
  }

  /** Writes input whose echo is about to be awaited. */
  type(keys: string): void {
    // After input, xterm draws the next output at once, and not on a timer.
    this.#emulator.xterm.input('');
    this.write(keys);
  }

  screen(): Promise<Screen> {
    return this.#emulator.screen();
  }

  async text(): Promise<string> {
    return (await this.screen()).rows.join('\n').trimEnd();
  }

  /**
   * Waits for a fully drawn frame that gives a truthy result. Resolves to undefined after `ms`, or once the
   * program ends.
   */
  async until<T>(read: (screen: Screen) => T, ms: number): Promise<Exclude<T, false | null> | undefined> {
    const found = await this.#drawn.until(
      async () => {
        if (!this.#running) return { value: undefined };
        const screen = await this.screen();
        const value = !screen.midFrame && read(screen);
        return value && { value };
      },
      { ms },
    );
    return (found || undefined)?.value as Exclude<T, false | null> | undefined;
  }

  async stop(): Promise<void> {
    // Just after its start, the program may not have a group yet.
    while (this.#running) {
      await endWithCommands(this.#group);
      await within(EXIT_MS, this.exited);
    }
    await this.exited;
  }

  #forward(input: Buffer): void {
    this.write(input);
    if (holdsKey(input)) this.#options.onKey?.(input);
  }

  #connect(user: UserTerminal): { suspend(): void; disconnect(): void } {
    const { input, output } = user;
    const undoModes = trackModes(this.#emulator.xterm);
    const forward = (data: Buffer | string) => this.keys.push(Buffer.from(data));
    const resize = () => {
      const { columns, rows } = sizeOf(user);
      if (this.#running) this.#pty.resize(columns, rows);
      this.#emulator.xterm.resize(columns, rows);
    };
    // Reads and writes fail once the window is closed, and the agent is then ended too.
    const hangUp = () => void this.stop();
    const restore = () => {
      output.write(undoModes());
      input.setRawMode?.(false);
    };
    input.setRawMode?.(true);
    input.on('data', forward).on('error', hangUp).resume();
    output.on('resize', resize).on('error', hangUp);
    const forgetExit = onExit(restore);
    // Only this process's own terminal has a shell to go back to.
    const suspend = () => {
      if (input !== process.stdin || !this.#running) return;
      input.setRawMode?.(false);
      process.kill(0, 'SIGTSTP');
      input.setRawMode?.(true);
      // The window may have changed size while its signals went to the shell.
      process.kill(process.pid, 'SIGWINCH');
    };
    const disconnect = () => {
      forgetExit();
      restore();
      input.off('data', forward).pause();
      output.off('resize', resize);
      // The last write may yet fail, and `hangUp` would keep this host alive for as long as the streams live.
      for (const stream of [input, output])
        stream.off('error', hangUp).off('error', ignore).on('error', ignore);
    };
    return { suspend, disconnect };
  }
}

const ignore = () => {};

/** Shells report a program that a signal ended as 128 and the signal's number. */
function exitOf(code: number): Exit {
  const killer = Object.entries(constants.signals).find(([, number]) => number === code - 128)?.[0];
  return killer ? { code, reason: `it was ended by ${killer}` } : { code };
}

const sizeOf = (user: UserTerminal | undefined) => ({
  columns: user?.output.columns || HIDDEN_SIZE.columns,
  rows: user?.output.rows || HIDDEN_SIZE.rows,
});

const definedOnly = (env: ProcessOptions['env']) =>
  Object.fromEntries(
    Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined),
  );

/** Also runs when a signal ends the process, and leaves the process's own signal handlers in charge. */
function onExit(callback: () => void): () => void {
  const signalExit: typeof import('signal-exit') = requireLazily('signal-exit');
  return signalExit.onExit(callback);
}
