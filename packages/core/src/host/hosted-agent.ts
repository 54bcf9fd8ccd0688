import { AgentRuntime } from '../agent/runtime.ts';
import type { Exit, Session } from '../agent/session.ts';
import { onReceipt } from '../delivery/ack-policy.ts';
import { HcomError, lastWords, messageOf } from '../errors.ts';
import { mergeArgs } from '../flags/merge.ts';
import { logError } from '../log.ts';
import { primer } from '../mail/primer.ts';
import type { Reaper } from '../process/reaper.ts';
import type { Settings } from '../settings.ts';
import type { Store } from '../store/store.ts';
import type { Launch, Tool } from '../tool.ts';
import { readTranscript } from '../transcript/read-transcript.ts';
import { abortable, within } from '../util/waiting.ts';
import { notRunning } from './commands.ts';
import { withIdentity } from './identity.ts';
import type { LiveParts } from './launch-options.ts';
import type { Command } from './protocol.ts';
import { enrol } from './roster.ts';
import { saveSpec } from './saved-spec.ts';
import type { AgentSpec } from './spec.ts';

export interface HostContext {
  store: Store;
  settings: Settings;
  reaper: Reaper;
}

const READY_MS = 60_000;
const SCREEN_MS = 1000;

/** An agent that runs in this process, which already owns its name. It starts the tool, and runs commands on it. */
export class HostedAgent {
  readonly exited: Promise<Exit>;
  readonly #tool: Tool;
  readonly #spec: AgentSpec;
  readonly #primer: string;
  readonly #runtime: AgentRuntime;
  readonly #stopping = new AbortController();
  readonly #session: Promise<Session>;
  readonly #enrolled: Promise<(() => void) | undefined>;
  readonly #unattended: boolean;

  constructor(context: HostContext, spec: AgentSpec, live: LiveParts) {
    const { store, settings } = context;
    const { tool, strategy, env } = live;
    const ack = live.ack ?? tool.ack ?? onReceipt();
    this.#tool = tool;
    this.#spec = spec;
    this.#primer = primer(spec.name, [tool.primer, ack.instruction, settings.notes]);
    this.#unattended = !live.terminal;
    this.#runtime = new AgentRuntime({
      store,
      name: spec.name,
      cwd: spec.cwd,
      primer: this.#primer,
      strategy,
      ack,
      clock: live.clock,
      limits: spec.limits,
      onPermission: live.onPermission,
      onDisowned: () => void this.stop(),
      reaper: context.reaper,
      sharedEnv: async (variable) => withIdentity(env, { HCOM_GROK_SESSION_FROM: variable }, settings),
    });
    store.log.write(
      `${spec.name}: ${spec.origin.type} ${tool.name} in ${spec.cwd}, strategy ${strategy.name}`,
    );
    this.#enrolled = enrol(settings, spec, () => void this.stop()).catch(logError(`listing ${spec.name}`));
    this.#session = this.#start(context, {
      env,
      strategy,
      primer: this.#primer,
      terminal: live.terminal ?? (spec.terminal === 'hidden' ? 'hidden' : undefined),
    });
    this.exited = this.#session
      .then(
        (session) => session.exited,
        (error): Exit => ({ code: 1, reason: messageOf(error) }),
      )
      .then(async (exit) => {
        store.log.write(`${spec.name}: ended with code ${exit.code}`);
        await this.#runtime.end(this.#stopping.signal.aborted ? undefined : exit.reason);
        (await this.#enrolled)?.();
        return exit;
      });
  }

  /** Resolves when the agent can take mail. With a person at its terminal there is no timeout, as they may be logging in. */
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
    this.#stopping.abort(new HcomError('stopped', `${this.#spec.name} was stopped while it started.`));
    await this.#runtime.stopDelivering();
    // A start that failed is reported by `ready`.
    await this.#session.then(
      (session) => session.stop(),
      () => {},
    );
    await this.exited;
  }

  async execute(command: Command): Promise<unknown> {
    const { name } = this.#spec;
    if (command.type === 'stop') return this.stop();
    if (this.#runtime.ended) throw notRunning(name);
    switch (command.type) {
      case 'transcript':
        return readTranscript(this.#tool, this.#runtime.transcript, command.range);
      case 'liveText':
        return this.#runtime.liveText;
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
    more: Pick<Launch, 'env' | 'strategy' | 'primer' | 'terminal'>,
  ): Promise<Session> {
    const { name, cwd, args, origin } = this.#spec;
    const tool = this.#tool;
    const defaults = settings.toolArgs[tool.name] ?? [];
    await this.#runtime.prepare();
    const session = await tool.start({
      ...more,
      name,
      cwd,
      args: mergeArgs(tool.flags, defaults, args, origin.type === 'new' ? 'defaults' : 'defaults-on-resume'),
      origin,
      env: withIdentity(more.env, { HCOM_GROK_AGENT: name }, settings),
      preapprove: settings.autoApprove,
      stateDir: settings.stateDir,
      server: settings.postgres?.location,
      signal: this.#stopping.signal,
      host: this.#runtime.host,
    });
    try {
      saveSpec(settings, this.#spec);
    } catch (error) {
      await session.stop();
      throw error;
    }
    if (!this.#stopping.signal.aborted) this.#runtime.start(session);
    return session;
  }
}
