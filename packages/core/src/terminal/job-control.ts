import type { Terminal } from '@xterm/headless';
import { randomToken } from '../mail/token.ts';
import { shellQuote } from '../process/child.ts';
import { signalGroup } from '../process/groups.ts';

/**
 * A private escape sequence, which terminals ignore. It keeps the shell's reports in order with the job's
 * output.
 */
const OSC = 7791;
const SHELL_NAME = /^[A-Za-z_]\w*$/;
const CONTINUE_MS = 20;

export interface Command {
  file: string;
  args: string[];
  env: Record<string, string>;
}

export interface JobListener {
  /** The job's process group. */
  started(group: number): void;
  /** The job has stopped. It goes on when this returns. */
  stopped(): void;
}

/**
 * Runs a program as the job of a small shell. The kernel ignores Ctrl+Z for a program that is alone on its
 * terminal, and tells only a parent that its child has stopped.
 */
export class Job {
  readonly command: Command;
  readonly #token = randomToken();
  #continuing: NodeJS.Timeout | undefined;

  constructor({ file, args, env }: Command) {
    // Some shells drop a variable whose name they could not have set, such as an exported bash function.
    const odd = Object.entries(env)
      .filter(([name]) => !SHELL_NAME.test(name))
      .map(([name, value], index) => [`HCOM_GROK_CARRIED_${index}`, `${name}=${value}`] as const);
    const restore = odd.length > 0 ? `/usr/bin/env ${odd.map(([name]) => `"$${name}"`).join(' ')}` : '';
    const say = (news: string) => `printf '\\033]${OSC};${this.#token} %s\\007' ${news}`;
    const script = [
      'set -m',
      `/bin/sh -c ${shellQuote(`${say('$$')}; exec ${restore} "$@"`)} sh "$@"`,
      'while code=$?; kill -0 %1 2>/dev/null',
      `do ${say('stopped')}; kill -STOP $$; ${say('continued')}; fg %1 >/dev/null; done`,
      'exit $code',
    ];
    this.command = {
      file: '/bin/sh',
      args: ['-c', script.join('; '), 'sh', file, ...args],
      env: { ...env, ...Object.fromEntries(odd) },
    };
  }

  follow({ parser }: Terminal, shell: number, listener: JobListener): void {
    parser.registerOscHandler(OSC, (data) => {
      const [token, news] = data.split(' ');
      if (token !== this.#token) return false;
      this.close();
      if (news === 'stopped') {
        listener.stopped();
        // The shell may not have stopped itself yet, and would then miss a single signal.
        this.#continuing = setInterval(() => signalGroup(shell, 'SIGCONT'), CONTINUE_MS);
      } else if (news !== 'continued') listener.started(Number(news));
      return true;
    });
  }

  close(): void {
    clearInterval(this.#continuing);
  }
}
