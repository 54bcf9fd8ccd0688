import { hostname } from 'node:os';
import { HcomError } from '../errors.ts';
import type { Settings, ToolLoaders } from '../settings.ts';
import { freeName, type StoredMember } from '../store/members.ts';
import type { Store } from '../store/store.ts';
import type { UserTerminal } from '../terminal/user-terminal.ts';
import type { Tool } from '../tool.ts';
import type { NumberedExchange, TranscriptRange } from '../transcript/exchange.ts';
import { readTranscript } from '../transcript/read-transcript.ts';
import { abortable } from '../util/waiting.ts';
import { DetachedHost } from './detached-host.ts';
import type { HostedAgent } from './hosted-agent.ts';
import { readIdentity } from './identity.ts';
import type { ResumeOptions } from './launch-options.ts';
import { LocalHost } from './local-host.ts';
import { placeAgent, planLaunch, requirePortable } from './plan-launch.ts';
import { planResume, type Relaunch } from './plan-resume.ts';
import { loadLaunch } from './saved-launch.ts';
import { Toolbox } from './toolbox.ts';
import { launchInWindow } from './window.ts';

export interface Launched {
  name: string;
  /** Undefined if it runs in another process. */
  hosted?: HostedAgent;
}

/** A process has one terminal, however many buses it opens. */
let terminalInUse = false;

/** Starts agents, wherever they are to run. */
export class Launcher {
  readonly local: LocalHost;
  readonly tools: Toolbox;
  readonly #store: Store;
  readonly #settings: Settings;
  readonly #detached = new DetachedHost();
  readonly #invented = new Set<string>();

  constructor(store: Store, settings: Settings, loaders: ToolLoaders) {
    this.local = new LocalHost(store, settings);
    this.tools = new Toolbox(loaders);
    this.#store = store;
    this.#settings = settings;
  }

  async launch(tool: Tool, options: Relaunch['options'], { mayTakeTerminal = true } = {}): Promise<Launched> {
    const settings = this.#settings;
    options.signal?.throwIfAborted();
    const { plan, live } = planLaunch(
      tool,
      { ...options, name: options.name ?? (await this.#inventName()) },
      settings,
    );
    const own = mayTakeTerminal ? this.#ownTerminal() : undefined;
    const placement = placeAgent(tool, options, settings, own);
    this.tools.remember(tool);

    if (placement.in === 'this process') {
      const { terminal } = placement;
      const release = () => {
        if (own && terminal === own) terminalInUse = false;
      };
      terminalInUse ||= own !== undefined && terminal === own;
      const launching = this.local.launch(tool, plan, { ...live, terminal });
      launching.then((hosted) => hosted.exited).then(release, release);
      return { name: plan.name, hosted: await launching };
    }
    requirePortable(tool, options);
    if (!this.tools.isBuiltIn(tool.name))
      throw new HcomError('invalid', 'Only built-in tools can run in another process.', {
        fix: `Launch ${tool.name} with \`headless\`.`,
      });
    const order = { settings, tool: { name: tool.name, options: tool.options }, plan };
    if (placement.in === 'a window') await launchInWindow(placement.command, order, options.signal);
    else await abortable(this.#detached.launch(order), options.signal);
    return { name: plan.name };
  }

  async relaunch(type: 'resume' | 'fork', target: string, given: ResumeOptions): Promise<Launched> {
    const context = { store: this.#store, settings: this.#settings, tools: this.tools };
    const { tool, options } = await planResume(type, target, given, context);
    return this.launch(tool, options);
  }

  async close(): Promise<void> {
    this.#detached.close();
    await this.local.close();
  }

  /** The transcript of an agent that is not running. A program may since have joined under its name. */
  async savedTranscript(member: StoredMember, range: TranscriptRange): Promise<NumberedExchange[]> {
    const { name, tool, transcript, machine } = member;
    if (tool === null && transcript === null)
      throw new HcomError('invalid', `${name} is not an agent, and has no transcript.`, {
        fix: 'Use `hcom-grok events`.',
      });
    if (machine !== hostname())
      throw new HcomError('stopped', `${name} is stopped, and its transcript is on ${machine}.`, {
        fix: 'Read it there.',
      });
    const spec = { name: tool ?? loadLaunch(this.#settings, name).tool.name };
    return readTranscript(await this.tools.load(spec), transcript, range);
  }

  async #inventName(): Promise<string> {
    const name = await this.#store.read(freeName);
    // Launches that run side by side have not stored their names yet.
    if (this.#invented.has(name)) return this.#inventName();
    this.#invented.add(name);
    return name;
  }

  #ownTerminal(): UserTerminal | undefined {
    const spare =
      !terminalInUse && !readIdentity(this.#settings) && process.stdout.isTTY && process.stdin.isTTY;
    return spare ? { input: process.stdin, output: process.stdout } : undefined;
  }
}
