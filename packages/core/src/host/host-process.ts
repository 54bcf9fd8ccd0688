import { setTimeout as sleep } from 'node:timers/promises';
import { HcomError } from '../errors.ts';
import { logError } from '../log.ts';
import type { Env, Settings } from '../settings.ts';
import { findMember } from '../store/find-members.ts';
import { openStore } from '../store/open.ts';
import { keepPruned } from '../store/prune.ts';
import type { Store } from '../store/store.ts';
import type { ToolLoaders } from '../tool.ts';
import { abortable } from '../util/waiting.ts';
import { AgentRegistry } from './agent-registry.ts';
import { PATIENCE_MS, serveHostCommands } from './commands.ts';
import type { HostedAgent } from './hosted-agent.ts';
import { type Order, Orders, START_FILE_VARIABLE, takeStart } from './orders.ts';
import { failureOf } from './outcome.ts';
import { resolveDelivery } from './plan-launch.ts';
import type { HostCommand } from './protocol.ts';
import { Resolver } from './resolver.ts';
import { windowOf } from './spec.ts';

// These describe the new window, not the one that ordered the launch.
const TERMINAL_VARIABLE =
  /^(TERM|COLORTERM|TMUX|WINDOWID|KITTY_|WEZTERM_|GHOSTTY_|ITERM_|VSCODE_|LC_TERMINAL)/;
const ORDER_CHECK_MS = 25;

/** The program of a detached host and of a window. It returns after its last agent has ended. */
export async function runHostProcess(loaders: ToolLoaders, argument: string | undefined): Promise<void> {
  const start = takeStart(argument ?? process.env[START_FILE_VARIABLE] ?? '');
  if (!start) return;
  const orders = new Orders(start);
  // A detached host has no terminal on which its crash would show.
  process.on('uncaughtExceptionMonitor', logError('running the host, which now ends'));
  let store: Store;
  try {
    store = await openStore(start.settings, start.id);
    await store.register();
  } catch (error) {
    if (orders.waiting().length > 0) orders.writeFailure(failureOf(error));
    return;
  }
  keepPruned(store, start.settings.retentionDays);
  await new HostProcess(store, start.settings, orders, loaders).run();
  await store.close();
}

class HostProcess {
  readonly #store: Store;
  readonly #settings: Settings;
  readonly #orders: Orders;
  readonly #registry: AgentRegistry;
  readonly #resolver: Resolver;
  /** By token, each launch until it has failed or its agent has ended. */
  readonly #launches = new Map<string, { cancel(): void; over: Promise<unknown> }>();
  #ending = false;

  constructor(store: Store, settings: Settings, orders: Orders, loaders: ToolLoaders) {
    this.#store = store;
    this.#settings = settings;
    this.#orders = orders;
    this.#registry = new AgentRegistry(store, settings);
    this.#resolver = new Resolver(loaders);
  }

  async run(): Promise<void> {
    const stopServing = serveHostCommands(this.#store, (command) => this.#execute(command));
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'])
      process.once(signal, () => {
        this.#ending = true;
        void stopServing();
        for (const { cancel } of this.#launches.values()) cancel();
      });
    while (await this.#hasWork()) await Promise.all([...this.#launches.values()].map(({ over }) => over));
    // An order that comes from now on is left alone, and its launcher takes it to a new host.
    await stopServing();
    await this.#registry.close();
  }

  /** An order is written just before its command is sent, so an idle host waits a while for that command. */
  async #hasWork(): Promise<boolean> {
    for (
      const deadline = performance.now() + PATIENCE_MS;
      this.#launches.size === 0;
      await sleep(ORDER_CHECK_MS)
    ) {
      const waiting = this.#orders.waiting();
      if (this.#ending || waiting.length === 0) return false;
      // Their launcher has died, and they hold its environment.
      if (performance.now() > deadline) for (const token of waiting) this.#orders.withdraw(token);
    }
    return true;
  }

  async #execute({ type, token }: HostCommand): Promise<void> {
    if (type === 'cancel') {
      const launch = this.#launches.get(token);
      launch?.cancel();
      return void (await launch?.over);
    }
    const order = this.#orders.take(token);
    if (!order)
      throw new HcomError('not-found', 'The host has no order that it can read for this launch.', {
        fix: 'Launch it again.',
      });
    const stop = new AbortController();
    const started = this.#start(order, stop.signal);
    const over = started
      .then((agent) => abortable(agent.exited, stop.signal).catch(() => agent.stop()))
      .catch(logError(`launching ${order.spec.name}`))
      .finally(() => this.#launches.delete(token));
    const cancel = () =>
      stop.abort(new HcomError('stopped', `${order.spec.name} was stopped while it started.`));
    this.#launches.set(token, { cancel, over });
    await (windowOf(order.spec) ? this.#readyOrBlocked(order.spec.name, started) : started);
  }

  async #start({ spec, env }: Order, signal: AbortSignal): Promise<HostedAgent> {
    const load = async () => {
      const { value: tool } = await this.#resolver.tool(spec.tool);
      const { strategy, ack } = await resolveDelivery(tool, spec, this.#settings, this.#resolver);
      return { tool, strategy: strategy.value, ack: ack?.value };
    };
    const seat = windowOf(spec)
      ? { env: withOwnTerminal(env), terminal: { input: process.stdin, output: process.stdout } }
      : { env };
    return this.#registry.launch(spec, { ...(await abortable(load(), signal)), ...seat, signal });
  }

  /** A login or trust screen is for the person at the window, and the launcher need not wait for them. */
  async #readyOrBlocked(name: string, started: Promise<unknown>): Promise<void> {
    const store = this.#store;
    const done = new AbortController();
    const isBlocked = async () => {
      const member = await store.read((db) => findMember(db, name));
      return member?.host === store.backend.ownerId && member.status === 'blocked';
    };
    await Promise.race([started, store.until(isBlocked, { signal: done.signal })]).finally(() =>
      done.abort(),
    );
  }
}

function withOwnTerminal(env: Env): Env {
  const kept = Object.entries(env).filter(([name]) => !TERMINAL_VARIABLE.test(name));
  const own = Object.entries(process.env).filter(([name]) => TERMINAL_VARIABLE.test(name));
  return Object.fromEntries([...kept, ...own]);
}
