import type { ChildProcess } from 'node:child_process';
import { HcomError } from '../errors.ts';
import { apart } from '../process/marks.ts';
import { childProcess } from '../process/require.ts';
import type { Settings } from '../settings.ts';
import { type Deferred, deferred } from '../util/waiting.ts';
import { type Outcome, unwrap } from './commands.ts';
import type { LaunchPlan } from './launch-options.ts';
import type { ToolSpec } from './toolbox.ts';

/** What a host in another process is asked to launch. */
export interface Order {
  settings: Settings;
  tool: ToolSpec;
  plan: LaunchPlan;
}

export interface OrderResult {
  name: string;
  outcome: Outcome;
}

/** One background process for all the detached agents of one bus. It ends after the last of them. */
export class DetachedHost {
  readonly #waiting = new Map<string, Deferred<Outcome>>();
  #process: ChildProcess | undefined;

  async launch(order: Order): Promise<void> {
    const { name } = order.plan;
    if (this.#waiting.has(name))
      throw new HcomError('conflict', `"${name}" is already starting.`, { fix: 'Choose another name.' });
    const result = deferred<Outcome>();
    this.#waiting.set(name, result);
    this.#process ??= this.#start(order.settings);
    this.#process.channel?.ref();
    this.#process.send(order);
    try {
      unwrap(await result.promise);
    } finally {
      this.#waiting.delete(name);
      if (this.#waiting.size === 0) this.#process?.channel?.unref();
    }
  }

  close(): void {
    if (this.#process?.connected) this.#process.disconnect();
  }

  #start({ programs, env }: Settings): ChildProcess {
    const host = childProcess().spawn(process.execPath, [programs.host], {
      cwd: '/',
      env: apart(env),
      detached: true,
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const gone = () => {
      this.#process = undefined;
      for (const { resolve } of this.#waiting.values())
        resolve({
          code: 'launch',
          message: 'The background host ended during the launch.',
          fix: 'Run `hcom-grok status`, and read the log that it names.',
        });
    };
    host.on('message', ({ name, outcome }: OrderResult) => this.#waiting.get(name)?.resolve(outcome));
    host.on('error', gone).on('disconnect', gone).unref();
    return host;
  }
}
