import type { ChildProcess } from 'node:child_process';
import { HcomError } from '../errors.ts';
import { randomToken } from '../mail/token.ts';
import { detachedEnv } from '../process/marks.ts';
import { childProcess } from '../process/require.ts';
import type { Settings } from '../settings.ts';
import { Orders, START_FILE_VARIABLE } from './orders.ts';
import { errorOf } from './outcome.ts';

// Without a target, tmux acts on the window that is in front.
const TMUX = [
  'tmux split-window -d -t "$TMUX_PANE" -- "$@" 2>/dev/null && tmux select-layout -t "$TMUX_PANE" tiled',
  `tmux new-window -d -a -t "$(tmux display-message -p -t "$TMUX_PANE" '#{window_id}')" -- "$@"`,
].join(' || ');

export const hostEnded = (how = ''): HcomError =>
  new HcomError('launch', `The agent's host ended${how} during the launch.`, {
    fix: 'Run `hcom-grok status`, and read the log that it names.',
  });

export const windowFailed = (command: string, what: string): HcomError =>
  new HcomError('launch', `The terminal command \`${command}\` ${what}.`, {
    fix: 'Check it, or launch with --headless.',
  });

/** A host in another process, as its launcher sees it. */
export class RemoteHost {
  readonly id = randomToken();
  readonly orders: Orders;
  /** The command that opens its window. A detached host has none. */
  readonly window: string | undefined;
  readonly #settings: Settings;
  readonly #ended = new AbortController();
  /** Aborts, with the error for a launch that is under way, once the host is known to be gone. */
  readonly ended: AbortSignal = this.#ended.signal;

  constructor(settings: Settings, window?: string) {
    this.orders = new Orders({ id: this.id, settings });
    this.window = window;
    this.#settings = settings;
  }

  /** A host that finds no order ends at once, so its first order is placed before this call. */
  start(cwd: string): void {
    const { window } = this;
    this.#spawn(this.orders.writeStart(), cwd)
      .on('error', (error) => this.end(hostEnded(` (${error.message})`)))
      .on('exit', (code, signal) => {
        if (!window) this.end(hostEnded(signal ? ` by ${signal}` : ` with exit code ${code}`));
        // Some openers return at once, and others stay for the window's life.
        else if (code) this.end(windowFailed(window, `failed with exit code ${code}`));
      })
      .unref();
  }

  /** Records that the host is gone. If it left a reason, that replaces the given error. */
  end(error: HcomError): void {
    const failure = this.orders.readFailure();
    this.#ended.abort(failure && 'code' in failure ? errorOf(failure) : error);
    this.orders.clear();
  }

  #spawn(startFile: string, cwd: string): ChildProcess {
    const { programs, env } = this.#settings;
    const { spawn } = childProcess();
    const options = { detached: true, stdio: 'ignore' } as const;
    if (!this.window)
      return spawn(process.execPath, [programs.host], {
        ...options,
        cwd: '/',
        env: { ...detachedEnv(env), [START_FILE_VARIABLE]: startFile },
      });
    // A window may get its environment from a terminal server, so the file is an argument.
    const script = this.window === 'tmux' ? TMUX : `exec ${this.window} "$@"`;
    return spawn('/bin/sh', ['-c', script, 'sh', process.execPath, programs.host, startFile], {
      ...options,
      cwd,
      env: detachedEnv(env),
    });
  }
}
