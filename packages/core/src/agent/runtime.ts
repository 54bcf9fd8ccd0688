import { resolve } from 'node:path';
import type { AckPolicy } from '../delivery/ack-policy.ts';
import { type Clock, DEFAULT_LIMITS, type Limits, systemClock } from '../delivery/clock.ts';
import { DeliveryLoop } from '../delivery/loop.ts';
import type { DeliveryStrategy } from '../delivery/strategy.ts';
import type { LaunchOptions } from '../host/launch-options.ts';
import { Ledger } from '../host/ledger.ts';
import { Permissions } from '../host/permissions.ts';
import { logError } from '../log.ts';
import type { Store } from '../store/store.ts';
import { topics } from '../store/transaction.ts';
import { isFile } from '../util/files.ts';
import { deferred, within } from '../util/waiting.ts';
import type { Host, Observation, Session } from './host.ts';

export interface RuntimeOptions extends Pick<Host, 'reaper' | 'sharedEnv'> {
  store: Store;
  name: string;
  cwd: string;
  primer: string;
  strategy: DeliveryStrategy;
  ack: AckPolicy;
  clock?: Clock;
  limits?: Partial<Limits>;
  onPermission?: LaunchOptions['onPermission'];
  /** Another process has taken the agent's name. */
  onDisowned(): void;
}

const DELIVER_MS = 3000;

export class AgentRuntime {
  readonly host: Host;
  readonly permissions: Permissions;
  readonly #name: string;
  readonly #primer: string;
  readonly #ledger: Ledger;
  readonly #loop: DeliveryLoop;
  readonly #ready = deferred<true>();
  /** Resolves when the agent is first idle or busy. */
  readonly ready = this.#ready.promise;
  readonly #unwatch: (() => void)[];
  #status: Extract<Observation, { type: 'status' }> = { type: 'status', status: 'starting' };
  #place: { id?: string; cwd: string; transcript?: string };
  #ended = false;

  constructor(options: RuntimeOptions) {
    const { store, name, strategy, ack, reaper, sharedEnv } = options;
    this.#name = name;
    this.#primer = options.primer;
    this.#place = { cwd: options.cwd };
    this.#ledger = new Ledger(store, name, options.onDisowned);
    this.permissions = new Permissions(name, options.onPermission, () => this.#observe(this.#status));
    this.#loop = new DeliveryLoop({
      mailbox: this.#ledger,
      strategy,
      ack,
      clock: options.clock ?? systemClock,
      limits: { ...DEFAULT_LIMITS, ...options.limits },
      fileExists: (path) => isFile(resolve(this.#place.cwd, path)),
    });
    this.#unwatch = [
      store.watch(topics.mail(name), () => this.#loop.notice('mail')),
      store.watch(topics.changed(name), () => this.#loop.notice('states')),
    ];
    this.host = {
      reaper,
      sharedEnv,
      observe: (observation) => this.#observe(observation),
      deliver: () => within(DELIVER_MS, this.#loop.run()),
      permit: (request, signal) => this.permissions.request(request, signal),
    };
  }

  get ended(): boolean {
    return this.#ended;
  }

  get statusReason(): string | undefined {
    return this.#status.reason;
  }

  get transcript(): string | undefined {
    return this.#place.transcript;
  }

  prepare(): Promise<void> {
    return this.#loop.prepare();
  }

  start(session: Session): void {
    this.#loop.start(session);
  }

  flush(): Promise<void> {
    return this.#ledger.flush();
  }

  stopDelivering(): Promise<void> {
    return within(DELIVER_MS, this.#loop.stop());
  }

  async end(reason: string | undefined): Promise<void> {
    this.#ended = true;
    for (const stop of this.#unwatch) stop();
    await this.#loop.stop();
    // If this cannot be written, the agent still lists as stopped once this process is gone.
    await this.#ledger.release(reason).catch(logError(`releasing ${this.#name}`));
  }

  #observe(observation: Observation): void {
    if (this.#ended) return;
    switch (observation.type) {
      case 'status': {
        this.#status = observation;
        const request = this.permissions.oldest;
        if (request) this.#ledger.setStatus('blocked', `wants permission: ${request.title}`);
        else this.#ledger.setStatus(observation.status, observation.reason);
        if (observation.status === 'idle' || observation.status === 'busy') this.#ready.resolve(true);
        break;
      }
      case 'session': {
        const { id, cwd = this.#place.cwd, transcript } = observation;
        const switched = id !== this.#place.id;
        this.#place = { id, cwd, transcript };
        this.#ledger.update({ session_id: id, cwd, transcript: transcript ?? null });
        if (!switched) return void this.#loop.run();
        this.#ledger.publish({ type: 'session', member: this.#name, sessionId: id });
        break;
      }
      case 'unprimed':
        this.#ledger.tellQuietly(this.#primer);
        break;
      case 'route':
        this.#ledger.update({ route: observation.route, route_reason: observation.reason });
        break;
      case 'tool':
      case 'edit':
      case 'turn':
        this.#ledger.record(observation);
        break;
    }
    this.#loop.observe(observation);
  }
}
