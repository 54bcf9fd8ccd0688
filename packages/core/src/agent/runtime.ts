import { resolve } from 'node:path';
import type { AckPolicy } from '../delivery/ack-policy.ts';
import { type Clock, DEFAULT_LIMITS, type Limits, systemClock } from '../delivery/clock.ts';
import { DeliveryLoop } from '../delivery/loop.ts';
import type { DeliveryStrategy } from '../delivery/strategy.ts';
import { logError } from '../log.ts';
import type { Store } from '../store/store.ts';
import { topics } from '../store/transaction.ts';
import { isFile } from '../util/files.ts';
import { deferred, within } from '../util/waiting.ts';
import { type Effect, liveText } from './conversation.ts';
import type { Entry } from './entry.ts';
import { followRecord } from './follower.ts';
import { HookChannels } from './hook-channels.ts';
import type { Hold, Host, SessionInfo } from './host.ts';
import { type OnPermission, Permissions } from './permissions.ts';
import type { Session } from './session.ts';
import { Tracker } from './tracker.ts';
import { AgentWriter } from './writer.ts';

export interface RuntimeOptions extends Pick<Host, 'reaper' | 'sharedEnv'> {
  store: Store;
  name: string;
  cwd: string;
  primer: string;
  strategy: DeliveryStrategy;
  ack: AckPolicy;
  clock?: Clock;
  limits?: Partial<Limits>;
  onPermission?: OnPermission;
  /** Another process has taken the agent's name. */
  onDisowned(): void;
}

/** The longest that a tool is kept waiting at a hook, or kept running after a stop, while the store is slow. */
const DELIVER_MS = 3000;

/** Core's side of one running agent. It takes what the adapter reports to the delivery loop and the store. */
export class AgentRuntime {
  readonly host: Host;
  readonly permissions: Permissions;
  readonly #ready = deferred<true>();
  /** Resolves when the agent is first idle or busy. */
  readonly ready = this.#ready.promise;
  readonly #name: string;
  readonly #primer: string;
  readonly #writer: AgentWriter;
  readonly #loop: DeliveryLoop;
  readonly #tracker: Tracker;
  readonly #hooks = new HookChannels();
  readonly #listeners: ((entry: Entry | undefined) => void)[] = [];
  readonly #unwatch: (() => void)[];
  #phase: 'starting' | 'running' | 'ended' = 'starting';
  #hold: Hold | undefined;
  #session: Partial<SessionInfo> & { cwd: string };
  #primerIsOnItsWay = false;

  constructor(options: RuntimeOptions) {
    const { store, name, primer } = options;
    this.#name = name;
    this.#primer = primer;
    this.#session = { cwd: options.cwd };
    this.#writer = new AgentWriter(store, name, options.onDisowned);
    this.permissions = new Permissions(name, options.onPermission, () => this.#updateStatus());
    this.#tracker = new Tracker(primer, {
      effect: (effect) => this.#carryOut(effect),
      changed: (entry) => {
        this.#updateStatus();
        for (const listener of this.#listeners) listener(entry);
      },
    });
    this.#loop = new DeliveryLoop({
      mailbox: this.#writer,
      strategy: options.strategy,
      ack: options.ack,
      clock: options.clock ?? systemClock,
      limits: { ...DEFAULT_LIMITS, ...options.limits },
      fileExists: (path) => isFile(resolve(this.#session.cwd, path)),
      context: () => this.#tracker.conversation.context,
    });
    this.#unwatch = [
      store.watch(topics.mail(name), () => this.#loop.notice('mail')),
      store.watch(topics.changed(name), () => this.#loop.notice('states')),
      store.watch(topics.retry(name), () => this.#loop.retryNow()),
    ];
    this.host = this.#createHost(options);
  }

  get ended(): boolean {
    return this.#phase === 'ended';
  }

  get statusReason(): string | undefined {
    return this.#hold?.reason;
  }

  get transcript(): string | undefined {
    return this.#session.transcript;
  }

  get liveText(): string {
    return liveText(this.#tracker.conversation);
  }

  /** Call before the tool starts, so that its record is checked against what an earlier host offered. */
  prepare(): Promise<void> {
    return this.#loop.prepare();
  }

  start(session: Session): void {
    if (this.ended) return;
    this.#phase = 'running';
    this.#updateStatus();
    this.#loop.start(this.#hooks.around(session));
  }

  flush(): Promise<void> {
    return this.#writer.flush();
  }

  /** Offers no more mail. Receipts that still come are stored. */
  stopDelivering(): Promise<void> {
    return within(DELIVER_MS, this.#loop.stop());
  }

  /** Call once the tool has ended. It stores the last receipts, and gives up the agent's name. */
  async end(reason: string | undefined): Promise<void> {
    this.#phase = 'ended';
    for (const stop of this.#unwatch) stop();
    await this.#loop.stop();
    // If this cannot be written, the agent still lists as stopped once this process is gone.
    await this.#writer.release(reason).catch(logError(`releasing ${this.#name}`));
  }

  #createHost({ reaper, sharedEnv }: RuntimeOptions): Host {
    const tracker = this.#tracker;
    const host: Host = {
      reaper,
      sharedEnv,
      get conversation() {
        return tracker.conversation;
      },
      emit: (...entries) => tracker.emit(entries),
      replay: (...entries) => tracker.replay(entries),
      follow: (file, decode, options) => followRecord(host, file, decode, options),
      watch: (listener) => void this.#listeners.push(listener),
      expectTurnEnd: (expected) => tracker.expectEnd(expected),
      setSession: (session) => this.#setSession(session),
      setRoute: (route, reason) => {
        if (this.#writer.setRoute(route, reason)) this.#loop.run();
      },
      hold: (hold) => {
        this.#hold = hold;
        this.#updateStatus();
      },
      channelsChanged: () => void this.#loop.run(),
      keyPressed: () => this.#loop.keyPressed(),
      restorePrimer: () => this.#restorePrimer(),
      takeMail: (channel) => this.#hooks.take(channel, () => within(DELIVER_MS, this.#loop.run())),
      permit: (request, signal) => this.permissions.request(request, signal),
    };
    return host;
  }

  #setSession({ id, cwd = this.#session.cwd, transcript }: SessionInfo): void {
    if (this.ended) return;
    const isNew = id !== this.#session.id;
    this.#session = { id, cwd, transcript };
    this.#writer.update({ session_id: id, cwd, transcript: transcript ?? null });
    if (isNew) {
      this.#tracker.startOver();
      this.#writer.publish({ type: 'session', member: this.#name, sessionId: id });
      this.#loop.sessionChanged();
    }
    this.#loop.run();
  }

  #restorePrimer(): void {
    if (this.#tracker.conversation.primer !== 'absent' || this.#primerIsOnItsWay) return;
    this.#primerIsOnItsWay = true;
    this.#writer.tellQuietly(this.#primer);
    this.#loop.run();
  }

  #carryOut(effect: Effect): void {
    if (this.ended) return;
    if (this.#tracker.conversation.primer !== 'absent') this.#primerIsOnItsWay = false;
    if (effect.type === 'spent') this.#writer.countTokens(effect.usage);
    else if (effect.type === 'edit')
      this.#writer.record({ type: 'edit', path: resolve(this.#session.cwd, effect.path) });
    else if (effect.type === 'tool' || effect.type === 'turn') this.#writer.record(effect);
    else this.#loop.observe(effect);
    this.#loop.run();
  }

  #updateStatus(): void {
    if (this.ended) return;
    const unheld = this.#phase === 'starting' ? 'starting' : this.#tracker.busy ? 'busy' : 'idle';
    const { status, reason } = this.#hold ?? { status: unheld, reason: undefined };
    const request = this.permissions.oldest;
    const changed = request
      ? this.#writer.setStatus('blocked', `wants permission: ${request.title}`)
      : this.#writer.setStatus(status, reason);
    if (status === 'idle' || status === 'busy') this.#ready.resolve(true);
    if (this.#loop.setStatus(status) || changed) this.#loop.run();
  }
}
