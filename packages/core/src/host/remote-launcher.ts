import { HcomError } from '../errors.ts';
import { logError } from '../log.ts';
import type { Settings } from '../settings.ts';
import { isRunning } from '../store/find-members.ts';
import { queueCommand } from '../store/members.ts';
import type { Store } from '../store/store.ts';
import { forgetCommand, PATIENCE_MS, readOutcome, silentHost } from './commands.ts';
import type { Order } from './orders.ts';
import { type Outcome, unwrap } from './outcome.ts';
import { type HostCommand, THE_HOST } from './protocol.ts';
import { hostEnded, RemoteHost, windowFailed } from './remote-host.ts';
import { windowOf } from './spec.ts';

const WINDOW_MS = 60_000;
/** A detached host gives up on its agent after a minute, and says why. This is for a host that hangs. */
const DETACHED_MS = 180_000;
/** How many hosts are tried for a launch that keeps meeting one as it ends. */
const ATTEMPTS = 3;

/** Launches agents in other processes: each window has its own host, and all detached agents share one. */
export class RemoteLauncher {
  readonly #store: Store;
  readonly #settings: Settings;
  readonly #closing = new AbortController();
  readonly #launches = new Set<Promise<void>>();
  #detached: RemoteHost | undefined;

  constructor(store: Store, settings: Settings) {
    this.#store = store;
    this.#settings = settings;
  }

  launch(order: Order, signal: AbortSignal | undefined): Promise<void> {
    const launch = this.#launch(
      order,
      signal ? [signal, this.#closing.signal] : [this.#closing.signal],
    ).finally(() => this.#launches.delete(launch));
    this.#launches.add(launch);
    return launch;
  }

  /** Gives up the launches that are under way. Agents that are ready go on. */
  async close(): Promise<void> {
    this.#closing.abort(new HcomError('closed', 'The bus was closed during the launch.'));
    await Promise.allSettled(this.#launches);
  }

  async #launch(order: Order, signals: readonly AbortSignal[]): Promise<void> {
    const { name, cwd } = order.spec;
    const window = windowOf(order.spec);
    for (let attempt = 1; ; attempt++) {
      for (const signal of signals) signal.throwIfAborted();
      const running = window || this.#detached?.ended.aborted ? undefined : this.#detached;
      const host = running ?? new RemoteHost(this.#settings, window);
      const token = host.orders.place(order);
      const timeout = AbortSignal.timeout(window ? WINDOW_MS : DETACHED_MS);
      let outcome: Outcome;
      try {
        if (!running) host.start(cwd);
        if (!window) this.#detached = host;
        outcome = await this.#send(host, { type: 'launch', token }, [...signals, timeout]);
      } catch (error) {
        const untouched = host.orders.withdraw(token);
        if (!untouched && !host.ended.aborted)
          await this.#send(host, { type: 'cancel', token }, [AbortSignal.timeout(PATIENCE_MS)]).catch(
            logError(`giving up the launch of ${name}`),
          );
        // A window that opens late then finds nothing to do.
        if (window) host.orders.clear();
        // The shared host ends after its last agent, and may have done so before it saw this order.
        if (running && untouched && error === host.ended.reason && attempt < ATTEMPTS) continue;
        if (error !== timeout.reason) throw error;
        throw window ? windowFailed(window, 'did not start the agent within a minute') : silentHost(name);
      }
      // The answer is in the store, where others can write, so it does not prove that the order was taken.
      host.orders.withdraw(token);
      return void unwrap(outcome);
    }
  }

  /** Sends a command and waits for its answer. It throws if a signal aborts or the host ends first. */
  async #send(host: RemoteHost, command: HostCommand, signals: readonly AbortSignal[]): Promise<Outcome> {
    const store = this.#store;
    const id = await store.write((tx) => queueCommand(tx, THE_HOST, host.id, command));
    const read = () => store.read((db) => readOutcome(db, id));
    const answered = async () => {
      if (host.window) await this.#checkWindow(host, command.token);
      return read();
    };
    try {
      return await store.until(answered, { signal: AbortSignal.any([...signals, host.ended]) });
    } catch (error) {
      // A host whose only launch failed ends right after it has answered.
      const outcome = error === host.ended.reason ? await read() : undefined;
      if (!outcome) throw error;
      return outcome;
    } finally {
      await forgetCommand(store, id);
    }
  }

  /** A window's host is not our child, so its end has to be looked for. It joins the bus before it takes an order. */
  async #checkWindow(host: RemoteHost, token: string): Promise<void> {
    const store = this.#store;
    const gone = host.orders.waiting().includes(token)
      ? host.orders.readFailure() !== undefined
      : !(await store.read((db) => isRunning(store.backend, db, { host: host.id })));
    if (gone) host.end(hostEnded());
  }
}
