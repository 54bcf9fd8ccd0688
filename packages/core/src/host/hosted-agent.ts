import { resolve } from 'node:path';
import { ACK_POLICIES, onReceipt } from '../delivery/ack-policy.ts';
import { DEFAULT_LIMITS, systemClock } from '../delivery/clock.ts';
import { DeliveryLoop } from '../delivery/loop.ts';
import { HcomError, lastWords, messageOf } from '../errors.ts';
import { logError } from '../log.ts';
import { primer } from '../mail/primer.ts';
import type { Reaper } from '../process/reaper.ts';
import type { Settings } from '../settings.ts';
import type { Store } from '../store/store.ts';
import { topics } from '../store/transaction.ts';
import type { Exit, Launch, Observation, Session, Tool } from '../tool.ts';
import { readTranscript } from '../transcript/read-transcript.ts';
import { isFile } from '../util/files.ts';
import { abortable, deferred, within } from '../util/waiting.ts';
import { type Command, notRunning } from './commands.ts';
import { withIdentity } from './identity.ts';
import type { LaunchPlan, LiveOptions } from './launch-options.ts';
import { Ledger } from './ledger.ts';
import { Permissions } from './permissions.ts';
import { enrol } from './roster.ts';
import { saveLaunch } from './saved-launch.ts';

export interface HostContext {
  store: Store;
  settings: Settings;
  reaper: Reaper;
}

const READY_MS = 60_000;
const SCREEN_MS = 1000;
/** The longest that a tool is kept waiting at a hook, or kept running after a stop, while the store is slow. */
const DELIVER_MS = 3000;

/** An agent that runs in this process, whose name is already ours. Joins its tool, loop and ledger. */
export class HostedAgent {
  readonly exited: Promise<Exit>;
  readonly #tool: Tool;
  readonly #plan: LaunchPlan;
  readonly #primer: string;
  readonly #ledger: Ledger;
  readonly #loop: DeliveryLoop;
  readonly #permissions: Permissions;
  readonly #stopping = new AbortController();
  readonly #ready = deferred<true>();
  readonly #session: Promise<Session>;
  readonly #enrolled: Promise<(() => void) | undefined>;
  readonly #unattended: boolean;
  #status: Extract<Observation, { type: 'status' }> = { type: 'status', status: 'starting' };
  #place: { id?: string; cwd: string; transcript?: string };
  #ended = false;

  constructor(context: HostContext, tool: Tool, plan: LaunchPlan, live: LiveOptions) {
    const { store, settings } = context;
    const strategy =
      live.strategy ?? tool.strategies.find(({ name }) => name === plan.strategy) ?? tool.strategies[0];
    const ack = live.ack ?? ACK_POLICIES[plan.ack ?? '']?.() ?? tool.ack ?? onReceipt();
    this.#tool = tool;
    this.#plan = plan;
    this.#primer = primer(plan.name, [tool.primer, ack.instruction, settings.notes]);
    this.#place = { cwd: plan.cwd };
    this.#unattended = !live.terminal;
    this.#ledger = new Ledger(store, plan.name, () => void this.stop());
    this.#permissions = new Permissions(plan.name, live.onPermission, () => this.#observe(this.#status));
    this.#loop = new DeliveryLoop({
      mailbox: this.#ledger,
      strategy,
      ack,
      clock: live.clock ?? systemClock,
      limits: { ...DEFAULT_LIMITS, ...plan.limits },
      fileExists: (path) => isFile(resolve(this.#place.cwd, path)),
    });
    const unwatch = [
      store.watch(topics.mail(plan.name), () => this.#loop.notice('mail')),
      store.watch(topics.changed(plan.name), () => this.#loop.notice('states')),
    ];
    store.log.write(
      `${plan.name}: ${plan.origin.type} ${tool.name} in ${plan.cwd}, strategy ${strategy.name}`,
    );
    this.#enrolled = enrol(settings, plan, () => void this.stop()).catch(logError(`listing ${plan.name}`));
    this.#session = this.#start(context, {
      strategy,
      primer: this.#primer,
      terminal: live.terminal ?? (plan.hidden ? 'hidden' : undefined),
    });
    this.exited = this.#session
      .then(
        (session) => session.exited,
        (error): Exit => ({ code: 1, reason: messageOf(error) }),
      )
      .then(async (exit) => {
        this.#ended = true;
        for (const stop of unwatch) stop();
        store.log.write(`${plan.name}: ended with code ${exit.code}`);
        await this.#loop.stop();
        // If this cannot be written, the agent still lists as stopped once this process is gone.
        await this.#ledger
          .release(this.#stopping.signal.aborted ? undefined : exit.reason)
          .catch(logError(`releasing ${plan.name}`));
        (await this.#enrolled)?.();
        return exit;
      });
  }

  /** Resolves when the agent can take mail. A person may need any time to log in, so they get no timeout. */
  async ready(signal: AbortSignal | undefined): Promise<void> {
    const { name } = this.#tool;
    const diedEarly = this.#session
      .then((session) => session.exited)
      .then((exit) => {
        throw new HcomError(
          'launch',
          `${name} ended before it was ready: ${exit.reason || `exit code ${exit.code}`}.`,
          { cause: exit },
        );
      });
    const ready = Promise.race([
      Promise.all([this.#session, this.#ready.promise, this.#enrolled]),
      diedEarly,
    ]);
    if (await abortable(this.#unattended ? within(READY_MS, ready) : ready, signal))
      return this.#ledger.flush();
    const screen = await within(
      SCREEN_MS,
      this.#session.then((session) => session.screen?.()),
    );
    const shown = screen ? ` Its screen ends: ${lastWords(screen)}` : '';
    throw new HcomError(
      'timeout',
      `${name} was not ready after a minute: ${this.#status.reason ?? 'it is still starting'}.${shown}`,
    );
  }

  async stop(): Promise<void> {
    this.#stopping.abort(new HcomError('stopped', `${this.#plan.name} was stopped while it started.`));
    await within(DELIVER_MS, this.#loop.stop());
    // A start that failed is reported by `ready`.
    await this.#session.then(
      (session) => session.stop(),
      () => {},
    );
    await this.exited;
  }

  async execute(command: Command): Promise<unknown> {
    const { name } = this.#plan;
    if (command.type === 'stop') return this.stop();
    if (this.#ended) throw notRunning(name);
    switch (command.type) {
      case 'transcript':
        return readTranscript(this.#tool, this.#place.transcript, command.range);
      case 'interrupt':
        return (await this.#session).interrupt();
      case 'screen': {
        const screen = await (await this.#session).screen?.();
        if (screen !== undefined) return screen;
        throw new HcomError('conflict', `${name} is headless and has no screen.`, {
          fix: `Use \`hcom-grok transcript ${name}\`.`,
        });
      }
      default: {
        const request = this.#permissions.answer(command.type === 'approve');
        if (request) return request;
        const fix = this.#unattended ? 'See `hcom-grok list`.' : 'Dialogs are answered in its own terminal.';
        throw new HcomError('conflict', `${name} has no permission request to answer.`, { fix });
      }
    }
  }

  async #start(
    { settings, reaper }: HostContext,
    more: Pick<Launch, 'strategy' | 'primer' | 'terminal'>,
  ): Promise<Session> {
    const { name, cwd, env, args, origin, strategy, ack } = this.#plan;
    const tool = this.#tool;
    await this.#loop.prepare();
    const session = await tool.start({
      ...more,
      name,
      cwd,
      args,
      origin,
      env: withIdentity(env, { HCOM_GROK_AGENT: name }, settings),
      defaultArgs: settings.toolArgs[tool.name] ?? [],
      preapprove: settings.autoApprove,
      stateDir: settings.stateDir,
      server: settings.postgres?.location,
      signal: this.#stopping.signal,
      host: {
        reaper,
        observe: (observation) => this.#observe(observation),
        deliver: () => within(DELIVER_MS, this.#loop.run()),
        permit: (request, signal) => this.#permissions.request(request, signal),
        sharedEnv: async (variable) => withIdentity(env, { HCOM_GROK_SESSION_FROM: variable }, settings),
      },
    });
    try {
      const saved = { tool: { name: tool.name, options: tool.options }, args: [...args], strategy, ack };
      saveLaunch(settings, name, { ...saved, headless: more.terminal === undefined });
    } catch (error) {
      await session.stop();
      throw error;
    }
    if (!this.#stopping.signal.aborted) this.#loop.start(session);
    return session;
  }

  #observe(observation: Observation): void {
    if (this.#ended) return;
    switch (observation.type) {
      case 'status': {
        this.#status = observation;
        const request = this.#permissions.oldest;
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
        this.#ledger.publish({ type: 'session', member: this.#plan.name, sessionId: id });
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
