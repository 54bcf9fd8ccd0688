import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Bus, Member } from 'hcom-grok';
import { eventually, type Lab, type ModelRequest, processesOf } from 'hcom-grok/testing';
import type { Role } from './cast.ts';
import { FAULTS } from './faults.ts';
import { Judge, type Letter } from './judge.ts';
import { Mind } from './mind.ts';
import { type Draft, type Fault, type PlanStep, PROGRAMS } from './plan.ts';
import { kill } from './processes.ts';
import { type Ack, Seat, type Stage } from './seat.ts';

const PACE_MS = 40;
/** Sending pauses while more mail than this waits, so a slow machine takes longer and does the same. */
const BACKLOG = 300;
const ROUNDS_MS = 2000;
/** The run is given up when nothing has been delivered for this long. */
const STALL_MS = 60_000;

export type Tally = Record<string, number>;
const count = (tally: Tally, key: string, more = 1) =>
  Object.assign(tally, { [key]: (tally[key] ?? 0) + more });

/** Carries out a plan. The bus sets the pace and names the routes; whether mail arrived is for the judge. */
export class Run {
  readonly judge = new Judge();
  readonly seats: Seat[];
  readonly minds = new Map<string, Mind>();
  readonly troubles: string[] = [];
  /** Each fault as it began and ended, to explain a failure. */
  readonly diary: string[] = [];
  readonly tallies = { faults: {} as Tally, routes: {} as Tally, recoveries: {} as Tally };
  readonly #stage: Stage;
  readonly #senders = new Map<string, Member>();
  readonly #offers = new EventEmitter().setMaxListeners(0);
  /** The fault that each seat is going through. */
  readonly #busy = new Map<Seat, Promise<void>>();
  readonly #over = new AbortController();
  readonly #signal: AbortSignal;
  #deliveredAt = Date.now();
  #faults = 0;
  #queued = 0;

  constructor(
    cast: readonly Role[],
    setting: { lab: Lab; bus: Bus; ack: Ack; hostProgram: string },
    signal: AbortSignal,
  ) {
    this.#stage = { ...setting, trouble: (what) => this.troubles.push(what) };
    this.#signal = signal;
    this.seats = cast.map((role) => new Seat(role, this.#stage));
    for (const name of cast.flatMap(({ agents }) => agents)) this.minds.set(name, new Mind(name, this.judge));
    setting.lab.model.script = (request) => this.#reply(request);
  }

  async perform(plan: readonly PlanStep[]): Promise<void> {
    const { bus, trouble } = this.#stage;
    const chores = [this.#follow()];
    try {
      for (const name of PROGRAMS) this.#senders.set(name, await bus.as(name));
      for (const seat of this.seats) await seat.launch();
      await this.#rollCall();
      chores.push(this.#makeRounds());
      for (const step of plan) {
        if ('send' in step) await this.#send(step.send).then(() => sleep(PACE_MS));
        else await this.#inject(step.fault);
        this.#signal.throwIfAborted();
      }
      await Promise.all(this.#busy.values());
      await this.#until(0);
      await this.#rollCall();
    } catch (error) {
      trouble(`The run ended early: ${error}`);
    }
    this.#over.abort();
    await Promise.all([...chores, ...this.#busy.values()]);
  }

  /** Closes the hosts, and reports and ends whatever outlives them. */
  async close(): Promise<void> {
    await Promise.all(this.seats.map((seat) => seat.close()));
    const left = () => [
      ...processesOf(this.#stage.lab),
      ...this.seats.flatMap(({ offspring }) => offspring.filter(({ alive }) => alive())),
    ];
    await eventually('every process has ended', () => left().length === 0, 10_000).catch(() => {});
    for (const { pid, command } of left())
      if (kill(pid)) this.judge.report('processes left', `${pid} ${command.slice(0, 100).trim()}`);
  }

  #reply(request: ModelRequest) {
    const mind = this.minds.get(request.agent ?? '');
    this.#stage.lab.model.requests.length = 0;
    if (!mind) this.#stage.trouble(`An agent with no name called the model: ${request.fresh.slice(-200)}`);
    return mind?.reply(request);
  }

  async #send(draft: Draft): Promise<Letter> {
    const letter = this.judge.write(draft);
    const sender = this.#senders.get(letter.from);
    if (!sender) this.minds.get(letter.from)?.errands.push(letter);
    else await sender.send(letter.to, letter.body).then(() => this.judge.accept(letter));
    return letter;
  }

  #bait(to: string, text = 'one more'): Promise<Letter> {
    return this.#send({ from: PROGRAMS[0], to, text });
  }

  /** One message each, so that the model is shown every conversation as it now stands. */
  async #rollCall(): Promise<void> {
    this.#deliveredAt = Date.now();
    const letters = await Promise.all([...this.minds.keys()].map((name) => this.#bait(name, 'roll call')));
    await this.#until(0);
    await eventually('all have answered', () => letters.every((letter) => this.judge.holds(letter)));
  }

  async #until(backlog: number): Promise<void> {
    for (; ; await sleep(200)) {
      this.#signal.throwIfAborted();
      const waiting = (await this.#stage.bus.members({ all: true })).flatMap(
        ({ name, pending, status, reason }) => {
          const mind = this.minds.get(name);
          const left = mind ? pending + mind.errands.length : 0;
          return left > 0 ? { name, left, status, reason } : [];
        },
      );
      if (waiting.reduce((sum, { left }) => sum + left, 0) <= backlog) return;
      if (Date.now() - this.#deliveredAt > STALL_MS)
        throw new Error(`mail is stuck: ${JSON.stringify(waiting)}`);
    }
  }

  async #inject(fault: Fault): Promise<void> {
    const { kind, agent, moment } = fault;
    const seat = this.seats.find(({ role }) => role.agents.includes(agent));
    const mind = this.minds.get(agent);
    if (!seat || !mind) throw new Error(`${agent} is not in the cast.`);
    await this.#until(BACKLOG);
    // Faults must fall amid the traffic, and not pile up behind it.
    while (this.#queued > this.seats.length) await sleep(100);
    const serial = this.#faults++;
    this.#occupy(seat, `fault ${serial}, ${kind} (${moment}) on ${agent}`, async () => {
      const bait = (text?: string) => this.#bait(agent, text);
      const offered = () => once(this.#offers, agent);
      try {
        await FAULTS[kind]({
          ...this.#stage,
          ...fault,
          serial,
          seat,
          mind,
          judge: this.judge,
          bait,
          offered,
        });
        count(this.tallies.faults, kind);
      } finally {
        mind.tricks.length = 0;
      }
      count(
        this.tallies.recoveries,
        kind.startsWith('kill') ? 'resumed after a kill' : 'resumed otherwise',
        await seat.recover(),
      );
    });
  }

  /** A person does one thing at a time, so work on a seat waits for the work before it. */
  #occupy(seat: Seat, what: string, work: () => Promise<unknown>): void {
    const note = (stage: string) => this.diary.push(`${Date.now()} ${what} ${stage}`);
    this.#queued++;
    const done: Promise<void> = Promise.resolve(this.#busy.get(seat))
      .then(async () => {
        if (this.#over.signal.aborted) return;
        note('began');
        await work();
        note('ended');
      })
      .catch(async (error) => {
        note(`failed:\n${await seat.terminal.text()}`);
        this.#stage.trouble(`In ${what}: ${String(error).split('\n')[0]}`);
      })
      .then(() => {
        this.#queued--;
        if (this.#busy.get(seat) === done) this.#busy.delete(seat);
      });
    this.#busy.set(seat, done);
  }

  /** What a user would do meanwhile: resume the stopped, release parked mail, and prod an idle agent that has work. */
  async #makeRounds(): Promise<void> {
    const { bus } = this.#stage;
    const { recoveries } = this.tallies;
    for (; !this.#over.signal.aborted; await sleep(ROUNDS_MS))
      for (const seat of this.seats) {
        if (seat.role.steady) await seat.weigh();
        for (const name of seat.role.agents) {
          const { status, parked, pending } = await bus.member(name);
          if (parked > 0) count(recoveries, 'parked and retried', (await bus.retry(name)).length);
          if (status === 'idle' && pending === 0 && this.minds.get(name)?.errands.length)
            await this.#bait(name);
          if (status === 'stopped' && !this.#busy.has(seat))
            this.#occupy(seat, `resuming ${name}`, async () =>
              count(recoveries, 'resumed otherwise', await seat.recover()),
            );
        }
      }
  }

  async #follow(): Promise<void> {
    const { signal } = this.#over;
    const routes = new Map<string, string>();
    try {
      for await (const event of this.#stage.bus.events({ types: ['offered', 'delivered', 'lost'], signal })) {
        const role = this.seats.find(({ role }) => role.agents.includes(event.member))?.role;
        if (!role || !('messageId' in event)) continue;
        const key = `${event.member} ${event.messageId}`;
        if (event.type === 'offered') {
          this.#offers.emit(event.member);
          const way = /^interjected/.test(event.reason ?? '') ? 'interject' : event.route;
          routes.set(
            key,
            `${role.tool}${role.version ? ` ${role.version}` : ''}${role.headless ? ' headless' : ''}: ${way}`,
          );
        } else if (event.type === 'lost') count(this.tallies.recoveries, 'offered again');
        else {
          this.#deliveredAt = Date.now();
          count(this.tallies.routes, routes.get(key) ?? `${role.tool}: no offer`);
          routes.delete(key);
        }
      }
    } catch (error) {
      if (!signal.aborted) this.#stage.trouble(`The event log failed: ${error}`);
    }
  }
}
