import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Bus } from 'hcom-grok';
import { eventually, fetchGrok, type Lab, TestTerminal } from 'hcom-grok/testing';
import type { Role } from './cast.ts';
import type { Answer, Order } from './host.ts';
import { type Descendant, descendantsOf, privateBytes, SEAT_VARIABLE } from './processes.ts';

export type Ack = Extract<Order, { ack: unknown }>['ack'];

export interface Stage {
  lab: Lab;
  bus: Bus;
  ack: Ack;
  hostProgram: string;
  /** Something went wrong that is none of the judge's business. It fails the run too. */
  trouble(what: string): void;
}

export interface Weight {
  /** What is live in the heap. */
  objects: number;
  /** What V8 has compiled, which grows while it warms up. */
  code: number;
  /** All of its dirty pages but V8's young generation, which swells and shrinks with the last seconds' traffic. */
  private: number;
}

const CLOSE_MS = 20_000;

/** A host process, and the terminal at which its person sits. */
export class Seat {
  readonly role: Role;
  readonly name: string;
  terminal = new TestTerminal();
  /** Where its agents are next launched or resumed. */
  cwd: string;
  /** All that ran under a host when it was ended. */
  readonly offspring: Descendant[] = [];
  readonly weights: Weight[] = [];
  readonly #stage: Stage;
  readonly #answers = new Map<number, (answer: Answer) => void>();
  #host: ChildProcess | undefined;
  #orders = 0;

  constructor(role: Role, stage: Stage) {
    this.role = role;
    this.name = role.agents[0];
    this.cwd = stage.lab.cwd;
    this.#stage = stage;
  }

  async launch(): Promise<void> {
    for (const name of this.role.agents) await this.#start('launch', name);
  }

  /** Resumes whichever agents have stopped, and waits until all can take mail. Returns how many it resumed. */
  async recover(): Promise<number> {
    let resumed = 0;
    for (const name of this.role.agents)
      await eventually(
        `${name} can take mail`,
        async () => {
          const { status } = await this.#stage.bus.member(name);
          if (status !== 'stopped') return this.#host && (status === 'idle' || status === 'busy');
          await this.#start('resume', name);
          resumed++;
        },
        90_000,
      );
    return resumed;
  }

  press(keys: string): void {
    this.terminal.press(keys);
  }

  killHost(): Promise<void> {
    return this.#end((host) => host.kill('SIGKILL'));
  }

  close(): Promise<void> {
    return this.#end(async (host) => {
      host.disconnect();
      await sleep(CLOSE_MS, undefined, { ref: false });
      if (host.kill('SIGKILL')) this.#stage.trouble(`The host of ${this.name} would not close.`);
    });
  }

  async weigh(): Promise<void> {
    const pid = this.#host?.pid;
    const { heap } = pid ? await this.#order({ type: 'weigh' }) : {};
    if (pid && heap)
      this.weights.push({ objects: heap.objects, code: heap.code, private: privateBytes(pid) - heap.young });
  }

  async #end(how: (host: ChildProcess) => unknown): Promise<void> {
    const host = this.#host;
    if (!host?.pid) return;
    this.#host = undefined;
    this.offspring.push(...descendantsOf(host.pid));
    how(host);
    await once(host, 'exit');
  }

  async #start(type: 'launch' | 'resume', name: string): Promise<void> {
    const { tool, version, args, headless } = this.role;
    const command = version && (await fetchGrok(version));
    const { error } = await this.#order({
      type,
      name,
      tool,
      command,
      args,
      headless,
      cwd: this.cwd,
      ack: this.#stage.ack,
    });
    if (error) throw new Error(`Cannot ${type} ${name}: ${error}`);
  }

  #order(order: Order): Promise<Answer> {
    const id = this.#orders++;
    this.#host ??= this.#spawn();
    this.#host.send({ id, ...order });
    return new Promise((resolve) => this.#answers.set(id, resolve));
  }

  #spawn(): ChildProcess {
    const { lab, hostProgram, trouble } = this.#stage;
    const env = { ...lab.env, [SEAT_VARIABLE]: this.name };
    const host = fork(hostProgram, { cwd: lab.cwd, env, execArgv: ['--expose-gc'], silent: true });
    const terminal = new TestTerminal();
    let stderr = '';
    this.terminal = terminal;
    host.stdout?.on('data', (data) => terminal.output.write(data));
    host.stderr?.on('data', (data) => {
      stderr += data;
    });
    terminal.input.on('data', (keys) => host.stdin?.write(keys));
    host.stdin?.on('error', () => {});
    host.on('message', (answer: Answer) => {
      this.#answers.get(answer.id)?.(answer);
      this.#answers.delete(answer.id);
    });
    host.on('exit', (code) => {
      for (const [id, answer] of this.#answers) answer({ id, error: 'its host ended' });
      this.#answers.clear();
      if (stderr) trouble(`The host of ${this.name} printed: ${stderr.slice(0, 2000)}`);
      if (this.#host !== host) return;
      this.#host = undefined;
      trouble(`The host of ${this.name} ended by itself, with code ${code}.`);
    });
    return host;
  }
}
