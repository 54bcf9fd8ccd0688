import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Agent,
  type Bus,
  type Delivery,
  deferred,
  type Env,
  type JoinedMember,
  type LaunchOptions,
  type Sent,
  type Tool,
} from '@hcom-grok/core';
import { eventually } from '../eventually.ts';
import { createLab, type Lab } from '../lab/lab.ts';
import { mailIn, obedient } from '../model/mail.ts';
import type { Script } from '../model/scripted-model.ts';
import type { Reply } from '../model/wire.ts';
import { TestTerminal } from '../test-terminal.ts';

/** A tool, and one way of launching it, to be held to the promises. */
export interface Subject {
  openBus(options: { env: Env }): Promise<Bus>;
  /** Puts the real tool in the lab. */
  install(lab: Lab): Promise<void>;
  tool(lab: Lab): Tool;
  /** The strategy and the tool's arguments. */
  options?: LaunchOptions;
  /** Leave it out to run headless. */
  terminal?: {
    /** The key that ends a turn. */
    interrupt: string;
    /** Text that shows once that key would work, for a tool whose screen can lag behind its turn. */
    working?: string;
    /** Text that shows while a permission dialog is open. */
    dialog: string;
    /** The keys that allow the call once. A function reads them from the screen's text. */
    allow: string | ((screen: string) => string);
    /** Mail waits while there is a draft, because the route types. */
    typesToWake?: boolean;
  };
  /** Mail reaches a busy agent before its turn ends. */
  midTurn?: boolean;
  /** The model's reply that makes the tool ask permission to remove a file. The default runs `rm`. */
  risky?(path: string): ReturnType<Script>;
  /** The model's reply that makes the tool itself move to another folder. The project is then a git repository. */
  changeFolder?: Reply;
  /** The status that the API gives in an outage. The default is 429; pick one that the tool does not retry for long. */
  outage?: 401 | 429;
  /** Cases, by name, that the tool cannot do at all. */
  skip?: readonly string[];
}

export const NAME = 'luna';
const PATIENCE_MS = 40_000;
export const patiently = (): { signal: AbortSignal } => ({ signal: AbortSignal.timeout(PATIENCE_MS) });

/** One case's lab, bus and agent. */
export class Trial implements AsyncDisposable {
  readonly subject: Subject;
  readonly lab: Lab;
  readonly bus: Bus;
  readonly lead: JoinedMember;
  terminal = new TestTerminal();

  private constructor(subject: Subject, lab: Lab, bus: Bus, lead: JoinedMember) {
    this.subject = subject;
    this.lab = lab;
    this.bus = bus;
    this.lead = lead;
  }

  static async begin(subject: Subject): Promise<Trial> {
    const lab = await createLab(obedient());
    await subject.install(lab);
    const bus = await subject.openBus({ env: lab.env });
    return new Trial(subject, lab, bus, await bus.join('lead'));
  }

  set script(script: Script) {
    this.lab.model.script = obedient(script);
  }

  /** Where the next agent goes: a fresh terminal, or none. */
  place(): LaunchOptions {
    this.terminal = new TestTerminal();
    return this.subject.terminal ? { terminal: this.terminal } : { headless: true };
  }

  launch(options: LaunchOptions = this.place()): Promise<Agent> {
    return this.bus.launch(this.subject.tool(this.lab), {
      name: NAME,
      cwd: this.lab.cwd,
      ...patiently(),
      ...this.subject.options,
      ...options,
    });
  }

  async deliver(text: string, to = NAME): Promise<Sent> {
    const sent = await this.lead.send(to, text);
    await sent.delivered(patiently());
    return sent;
  }

  /** The bodies of the lead's messages in that agent's conversation, as the model last received it. */
  bodies(agent = NAME): string[] {
    return mailIn(this.lab.model.heard(agent)).flatMap(({ from, body }) => (from === 'lead' ? body : []));
  }

  async delivery({ id }: { id: number }): Promise<Delivery> {
    return (await this.bus.trace(id)).deliveries[0] as Delivery;
  }

  reaches(status: string): Promise<unknown> {
    return eventually(`${NAME} is ${status}`, async () => (await this.bus.member(NAME)).status === status);
  }

  /** Makes the model stall on the first request that holds the text, until `release` or until the agent hangs up. */
  stallOn(text: string): { reached: Promise<void>; release(): void } {
    const reached = deferred();
    const released = deferred();
    let stalled = false;
    this.script = async ({ fresh, signal }) => {
      if (stalled || !fresh.includes(text)) return undefined;
      stalled = true;
      reached.resolve();
      await Promise.race([
        released.promise,
        sleep(PATIENCE_MS, undefined, { signal, ref: false }).catch(() => {}),
      ]);
    };
    return { reached: reached.promise, release: released.resolve };
  }

  /** Adds what the bus and the screen say to a failure. */
  async explain(error: unknown): Promise<Error> {
    const log = (await this.bus.recent(25)).map((event) => JSON.stringify(event).slice(0, 220));
    const screen = (await this.terminal.text()).replace(/[\s█]*\n/g, '\n');
    const members = JSON.stringify(await this.bus.members({ all: true }), [
      'name',
      'status',
      'reason',
      'pending',
    ]);
    return new Error(`${error}\n${members}\n${log.join('\n')}\n${screen}`, { cause: error });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.bus.kill('all');
    await this.bus.close();
    await this.lab.close();
  }
}
