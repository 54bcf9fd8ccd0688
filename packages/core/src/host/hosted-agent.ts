import { AgentRuntime } from '../agent/runtime.ts';
import { ACK_POLICIES, onReceipt } from '../delivery/ack-policy.ts';
import { HcomError, lastWords, messageOf } from '../errors.ts';
import { logError } from '../log.ts';
import { primer } from '../mail/primer.ts';
import type { Reaper } from '../process/reaper.ts';
import type { Settings } from '../settings.ts';
import type { Store } from '../store/store.ts';
import type { Exit, Launch, Session, Tool } from '../tool.ts';
import { readTranscript } from '../transcript/read-transcript.ts';
import { abortable, within } from '../util/waiting.ts';
import { type Command, notRunning } from './commands.ts';
import { withIdentity } from './identity.ts';
import type { LaunchPlan, LiveOptions } from './launch-options.ts';
import { enrol } from './roster.ts';
import { saveLaunch } from './saved-launch.ts';

export interface HostContext {
  store: Store;
  settings: Settings;
  reaper: Reaper;
}

const READY_MS = 60_000;
const SCREEN_MS = 1000;

/** An agent that runs in this process, whose name is already ours. Joins its tool, loop and ledger. */
export class HostedAgent {
  readonly exited: Promise<Exit>;
  readonly #tool: Tool;
  readonly #plan: LaunchPlan;
  readonly #primer: string;
  readonly #runtime: AgentRuntime;
  readonly #stopping = new AbortController();
  readonly #session: Promise<Session>;
  readonly #enrolled: Promise<(() => void) | undefined>;
  readonly #unattended: boolean;

  constructor(context: HostContext, tool: Tool, plan: LaunchPlan, live: LiveOptions) {
    const { store, settings } = context;
    const strategy =
      live.strategy ?? tool.strategies.find(({ name }) => name === plan.strategy) ?? tool.strategies[0];
    const ack = live.ack ?? ACK_POLICIES[plan.ack ?? '']?.() ?? tool.ack ?? onReceipt();
    this.#tool = tool;
    this.#plan = plan;
    this.#primer = primer(plan.name, [tool.primer, ack.instruction, settings.notes]);
    this.#unattended = !live.terminal;
    this.#runtime = new AgentRuntime({
      store,
      name: plan.name,
      cwd: plan.cwd,
      primer: this.#primer,
      strategy,
      ack,
      clock: live.clock,
      limits: plan.limits,
      onPermission: live.onPermission,
      onDisowned: () => void this.stop(),
      reaper: context.reaper,
      sharedEnv: async (variable) => withIdentity(plan.env, { HCOM_GROK_SESSION_FROM: variable }, settings),
    });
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
        store.log.write(`${plan.name}: ended with code ${exit.code}`);
        await this.#runtime.end(this.#stopping.signal.aborted ? undefined : exit.reason);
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
      Promise.all([this.#session, this.#runtime.ready, this.#enrolled]),
      diedEarly,
    ]);
    if (await abortable(this.#unattended ? within(READY_MS, ready) : ready, signal))
      return this.#runtime.flush();
    const screen = await within(
      SCREEN_MS,
      this.#session.then((session) => session.screen?.()),
    );
    const shown = screen ? ` Its screen ends: ${lastWords(screen)}` : '';
    throw new HcomError(
      'timeout',
      `${name} was not ready after a minute: ${this.#runtime.statusReason ?? 'it is still starting'}.${shown}`,
    );
  }

  async stop(): Promise<void> {
    this.#stopping.abort(new HcomError('stopped', `${this.#plan.name} was stopped while it started.`));
    await this.#runtime.stopDelivering();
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
    if (this.#runtime.ended) throw notRunning(name);
    switch (command.type) {
      case 'transcript':
        return readTranscript(this.#tool, this.#runtime.transcript, command.range);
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
        const request = this.#runtime.permissions.answer(command.type === 'approve');
        if (request) return request;
        const fix = this.#unattended ? 'See `hcom-grok list`.' : 'Dialogs are answered in its own terminal.';
        throw new HcomError('conflict', `${name} has no permission request to answer.`, { fix });
      }
    }
  }

  async #start(
    { settings }: HostContext,
    more: Pick<Launch, 'strategy' | 'primer' | 'terminal'>,
  ): Promise<Session> {
    const { name, cwd, env, args, origin, strategy, ack } = this.#plan;
    const tool = this.#tool;
    await this.#runtime.prepare();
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
      host: this.#runtime.host,
    });
    try {
      const saved = { tool: { name: tool.name, options: tool.options }, args: [...args], strategy, ack };
      saveLaunch(settings, name, { ...saved, headless: more.terminal === undefined });
    } catch (error) {
      await session.stop();
      throw error;
    }
    if (!this.#stopping.signal.aborted) this.#runtime.start(session);
    return session;
  }
}
