import { HcomError, hasCode } from '../errors.ts';
import type { BusEvent, EventFilter } from '../events.ts';
import { callHost, notRunning } from '../host/commands.ts';
import { readIdentity } from '../host/identity.ts';
import type { LaunchOptions, ResumeOptions, ToolChoice } from '../host/launch-options.ts';
import type { Launched, Launcher } from '../host/launcher.ts';
import { type Call, type Command, checkResult } from '../host/protocol.ts';
import { runningHere, stopHere } from '../host/roster.ts';
import { foldName, parseName, USER, unknownName } from '../mail/names.ts';
import { explainMissingModule } from '../process/require.ts';
import type { Settings } from '../settings.ts';
import { releaseParked } from '../store/deliveries.ts';
import {
  findBySession,
  isRunning,
  knownNames,
  listMembers,
  type MemberInfo,
  requireMember,
} from '../store/find-members.ts';
import { ensureMember, takeName } from '../store/members.ts';
import { openStore } from '../store/open.ts';
import { Outbox } from '../store/outbox.ts';
import { daysAgo, keepPruned, prune } from '../store/prune.ts';
import type { Store } from '../store/store.ts';
import { type Trace, traceMessage } from '../store/trace.ts';
import { topics } from '../store/transaction.ts';
import type { ToolLoaders } from '../tool.ts';
import type { NumberedExchange, TranscriptRange } from '../transcript/exchange.ts';
import { Agent } from './agent.ts';
import { type EventOptions, recentEvents, streamEvents } from './event-stream.ts';
import { takeBack } from './inbox.ts';
import { isMeant, killWithoutStore } from './kill.ts';
import { JoinedMember, Member } from './member.ts';

const MAX_AT_ONCE = 200;

/** A connection to the bus, and the host of the agents that it launches. */
export class Bus implements AsyncDisposable {
  /** This process runs inside one of the bus's agents, and can speak only as that agent. */
  readonly insideAgent: boolean;
  readonly #store: Store;
  readonly #outbox: Outbox;
  readonly #settings: Settings;
  readonly #loaders: ToolLoaders;
  readonly #joined: JoinedMember[] = [];
  #launcher: Promise<Launcher> | undefined;
  #pruning = false;
  #closing: Promise<void> | undefined;

  private constructor(store: Store, settings: Settings, loaders: ToolLoaders) {
    this.insideAgent = readIdentity(settings) !== undefined;
    this.#store = store;
    this.#outbox = new Outbox(store);
    this.#settings = settings;
    this.#loaders = loaders;
  }

  /** @internal */
  static async open(settings: Settings, loaders: ToolLoaders): Promise<Bus> {
    return new Bus(await openStore(settings), settings, loaders);
  }

  /** Where the store is. It holds no password, so it is safe to print. */
  get location(): string {
    return this.#store.backend.location;
  }

  /** Returns the member that this process speaks as: the agent that it runs inside, or else `user`. */
  async self(): Promise<Member> {
    const identity = readIdentity(this.#settings);
    if (!identity) return new Member(this.#store, this.#outbox, USER);
    const name =
      'name' in identity
        ? identity.name
        : (await this.#store.read((db) => findBySession(db, identity.sessionId)))?.name;
    if (!name)
      throw new HcomError('forbidden', 'This session has no name on the bus.', {
        fix: 'A subagent reports to the agent that started it.',
      });
    return new Member(this.#store, this.#outbox, name, true);
  }

  /** Speaks under a name without owning it. A new name gets an inbox, so that it can be answered. */
  async as(name: string): Promise<Member> {
    this.#refuseInsideAgent('speak under another name');
    const member = new Member(this.#store, this.#outbox, parseName(name));
    await this.#store.write((tx) => ensureMember(tx, member.name));
    return member;
  }

  /**
   * Owns a name and its inbox. If the name's last owner is gone, this takes it over with its waiting mail.
   *
   * @example
   * ```ts
   * const lead = await bus.join('lead');
   * await lead.send('luna', 'Hello.');
   * ```
   */
  async join(typed: string, options: { tag?: string } = {}): Promise<JoinedMember> {
    this.#refuseInsideAgent('join under another name');
    const name = parseName(typed);
    const tag = options.tag === undefined ? undefined : parseName(options.tag, 'tag');
    await this.#store.register();
    await this.#store.write(async (tx) => {
      await takeName(tx, name, { status: 'idle', tool: null, route: null, route_reason: null, tag });
      await takeBack(tx, name);
    });
    const member = new JoinedMember(this.#store, this.#outbox, name);
    this.#joined.push(member);
    this.#keepPruned();
    return member;
  }

  /**
   * Starts an agent, and resolves when it can take mail.
   *
   * @example
   * ```ts
   * const luna = await bus.launch(grok(), { name: 'luna', headless: true });
   * await bus.launch({ use: './my-tool.js' }, { name: 'nova', detached: true });
   * ```
   */
  launch(tool: ToolChoice, options: LaunchOptions = {}): Promise<Agent> {
    return this.#start((launcher) => launcher.launch(tool, options));
  }

  /**
   * Starts up to 200 agents, named `name-1` and so on if there is a name. If one fails, none is left
   * running.
   *
   * @example
   * ```ts
   * await bus.launchMany(4, grok(), { tag: 'workers', headless: true });
   * await me.send('workers', 'Run the tests.');
   * ```
   */
  async launchMany(count: number, tool: ToolChoice, options: LaunchOptions = {}): Promise<Agent[]> {
    if (!Number.isInteger(count) || count < 1 || count > MAX_AT_ONCE)
      throw new HcomError('invalid', `Cannot launch ${count} agents.`, {
        fix: `Give a number from 1 to ${MAX_AT_ONCE}.`,
      });
    if (count === 1) return [await this.launch(tool, options)];
    const launches = Array.from({ length: count }, (_, index) => {
      const one = { ...options, name: options.name && `${options.name}-${index + 1}` };
      return this.#start((launcher) => launcher.launch(tool, one, { mayTakeTerminal: false }));
    });
    const results = await Promise.allSettled(launches);
    if (results.some(({ status }) => status === 'rejected'))
      await Promise.allSettled(launches.map(async (launch) => (await launch).stop()));
    return Promise.all(launches);
  }

  /**
   * Continues a stopped agent, by its name or by the id of any saved session. It reuses the saved arguments,
   * except one-time ones. A new flag replaces the saved one, and deny rules are combined.
   *
   * @example
   * ```ts
   * await bus.resume('luna', { args: ['--model', 'grok-4'] });
   * ```
   */
  resume(nameOrSessionId: string, options: ResumeOptions = {}): Promise<Agent> {
    return this.#start((launcher) => launcher.relaunch('resume', nameOrSessionId, options));
  }

  /**
   * Starts a new agent, with its own name and inbox, on a copy of another's conversation.
   *
   * @example
   * ```ts
   * const nova = await bus.fork('luna', { name: 'nova', headless: true });
   * ```
   */
  fork(nameOrSessionId: string, options: ResumeOptions = {}): Promise<Agent> {
    return this.#start((launcher) => launcher.relaunch('fork', nameOrSessionId, options));
  }

  /**
   * Returns a handle on a running agent, whichever process launched it.
   *
   * @example
   * ```ts
   * const luna = await bus.agent('luna');
   * console.log(await luna.liveText());
   * ```
   */
  async agent(typed: string): Promise<Agent> {
    const { name, tool, status } = await this.member(typed);
    if (tool === null)
      throw new HcomError('invalid', `${name} is a person or a program, not an agent.`, {
        fix: 'See `hcom-grok list`.',
      });
    if (status === 'stopped') throw notRunning(name);
    return this.#handle({ name, hosted: (await this.#launcher)?.registry.agents.get(name) });
  }

  /** Ends the running agents that these names, tags or `all` stand for, and returns their names. */
  async kill(targets: string | readonly string[]): Promise<string[]> {
    const wanted = [targets].flat();
    let members: MemberInfo[];
    try {
      members = await this.members({ all: true });
    } catch (error) {
      return killWithoutStore(this.#settings, wanted, error);
    }
    const agents = members.filter(({ tool, status }) => tool !== null && status !== 'stopped');
    // An agent whose host has lost touch with the store lists as stopped, and still runs.
    const running = [...agents, ...runningHere(this.#settings)];
    const doomed = new Set<string>();
    for (const target of wanted) {
      const meant = running.filter((agent) => isMeant(target, agent));
      if (meant.length === 0 && !members.some((member) => isMeant(target, member)))
        throw unknownName(foldName(target), await this.#store.read(knownNames));
      for (const { name } of meant) doomed.add(name);
    }
    await Promise.all([...doomed].map((name) => this.#handle({ name }).stop()));
    return [...doomed];
  }

  /**
   * Lists the members that are running, by name. `all` adds the stopped ones.
   *
   * @example
   * ```ts
   * for (const { name, status } of await bus.members()) console.log(name, status);
   * ```
   */
  async members({ all = false } = {}): Promise<MemberInfo[]> {
    const members = await this.#store.read((db) => listMembers(this.#store.backend, db));
    return all ? members : members.filter(({ status }) => status !== 'stopped');
  }

  /** Describes one member, running or stopped. It rejects if there is none of that name. */
  member(name: string): Promise<MemberInfo> {
    return this.#store.read(async (db) => {
      const [info] = await listMembers(this.#store.backend, db, foldName(name));
      if (!info) throw unknownName(foldName(name), await knownNames(db));
      return info;
    });
  }

  /**
   * Streams the event log in order, as it grows. The stream ends when the bus closes.
   *
   * @example
   * ```ts
   * for await (const event of bus.events({ types: ['edit'] })) console.log(describeEvent(event));
   * ```
   */
  events(options: EventOptions = {}): AsyncGenerator<BusEvent> {
    return streamEvents(this.#store, options);
  }

  /** Returns the last `count` matching events, oldest first. */
  async recent(count: number, filter: EventFilter = {}): Promise<BusEvent[]> {
    await this.#store.noteLostHosts();
    return this.#store.read((db) => recentEvents(db, count, filter));
  }

  /**
   * Returns a message, its state for each recipient, and the events that led there.
   *
   * @example
   * ```ts
   * const sent = await me.send('luna', 'Hello.');
   * for (const { to, state, reason } of (await bus.trace(sent.id)).deliveries) console.log(to, state, reason);
   * ```
   */
  trace(id: number): Promise<Trace> {
    return this.#store.read((db) => traceMessage(this.#store.backend, db, id));
  }

  /** Releases a member's parked mail, and returns the ids. During an outage, it also tries again at once. */
  retry(name: string): Promise<number[]> {
    return this.#store.write(async (tx) => {
      const member = await requireMember(tx.db, name);
      tx.notify(member.host, topics.changed(member.name));
      tx.notify(member.host, topics.retry(member.name));
      return releaseParked(tx, member.name);
    });
  }

  /** Returns the conversation of an agent, running or stopped. */
  async transcript(name: string, range: TranscriptRange = {}): Promise<NumberedExchange[]> {
    const member = await this.#store.read((db) => requireMember(db, name));
    if (member.tool !== null && (await this.#store.read((db) => isRunning(this.#store.backend, db, member))))
      return this.#caller(member.name)({ type: 'transcript', range });
    return (await this.#getLauncher()).savedTranscript(member, range);
  }

  /** Removes old events and delivered mail, as hosts do every hour. Waiting mail is never removed. */
  async prune({ days = this.#settings.retentionDays } = {}): Promise<{ messages: number; events: number }> {
    if (!(typeof days === 'number' && days >= 0))
      throw new HcomError('invalid', `Cannot keep ${days} days of history.`, {
        fix: 'Give a number from 0.',
      });
    return prune(this.#store, daysAgo(days));
  }

  /**
   * Ends the agents that run in this process, gives up its names, and cancels launches that are under way.
   * Detached agents go on.
   */
  close(): Promise<void> {
    this.#closing ??= (async () => {
      await this.#outbox.flush();
      await (await this.#launcher)?.close();
      await Promise.allSettled(this.#joined.map((member) => member.leave()));
      await this.#store.close();
    })();
    return this.#closing;
  }

  /** Closes the bus at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Loaded on first use, so that a process which only sends mail starts faster. */
  #getLauncher(): Promise<Launcher> {
    this.#launcher ??= import('../host/launcher.ts').then(
      ({ Launcher }) => new Launcher(this.#store, this.#settings, this.#loaders),
      (error) => {
        this.#launcher = undefined;
        throw explainMissingModule(error);
      },
    );
    return this.#launcher;
  }

  async #start(launch: (launcher: Launcher) => Promise<Launched>): Promise<Agent> {
    const launched = await launch(await this.#getLauncher());
    if (launched.hosted) this.#keepPruned();
    return this.#handle(launched);
  }

  #handle({ name, hosted }: Launched): Agent {
    return new Agent(name, {
      store: this.#store,
      exited: hosted?.exited,
      call: this.#caller(name),
      info: () => this.member(name),
      transcript: (range) => this.transcript(name, range),
      retry: () => this.retry(name),
      fork: (options) => this.fork(name, options),
    });
  }

  #caller(name: string): Call {
    return async (command) => checkResult(command.type, await this.#call(name, command));
  }

  async #call(name: string, command: Command): Promise<unknown> {
    if (command.type === 'approve' || command.type === 'deny')
      this.#refuseInsideAgent('answer a permission request');
    const hosted = (await this.#launcher)?.registry.agents.get(name);
    if (hosted) return hosted.execute(command);
    const here = command.type === 'stop' ? runningHere(this.#settings, name) : [];
    await Promise.all(here.map(stopHere));
    // An agent on another machine may have taken the name since, so the command also goes through the store.
    return callHost(this.#store, name, command).catch((error) => {
      if (here.length === 0 || !hasCode(error, 'store', 'not-found')) throw error;
    });
  }

  #keepPruned(): void {
    if (!this.#pruning) keepPruned(this.#store, this.#settings.retentionDays);
    this.#pruning = true;
  }

  #refuseInsideAgent(what: string): void {
    if (this.insideAgent)
      throw new HcomError('forbidden', `An agent cannot ${what}.`, { fix: 'Leave that to the user.' });
  }
}
