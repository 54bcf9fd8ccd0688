import { hostname } from 'node:os';
import { HcomError } from '../errors.ts';
import type { Settings } from '../settings.ts';
import { freeName, type StoredMember } from '../store/find-members.ts';
import type { Store } from '../store/store.ts';
import type { Tool, ToolLoaders } from '../tool.ts';
import type { NumberedExchange, TranscriptRange } from '../transcript/exchange.ts';
import { readTranscript } from '../transcript/read-transcript.ts';
import { abortable } from '../util/waiting.ts';
import { AgentRegistry } from './agent-registry.ts';
import type { HostedAgent } from './hosted-agent.ts';
import { readIdentity } from './identity.ts';
import type { LaunchOptions, ResumeOptions, ToolChoice } from './launch-options.ts';
import { type LaunchRequest, planLaunch, resolveDelivery } from './plan-launch.ts';
import { planResume } from './plan-resume.ts';
import { RemoteLauncher } from './remote-launcher.ts';
import { type Resolved, Resolver } from './resolver.ts';
import { findSpec, requireSpec } from './saved-spec.ts';

export interface Launched {
  name: string;
  /** Undefined if it runs in another process. */
  hosted?: HostedAgent;
}

/** A process has one terminal, however many buses it opens. */
let terminalInUse = false;

/** Starts agents, wherever they are to run. */
export class Launcher {
  readonly registry: AgentRegistry;
  readonly #resolver: Resolver;
  readonly #store: Store;
  readonly #settings: Settings;
  readonly #remote: RemoteLauncher;
  readonly #invented = new Set<string>();

  constructor(store: Store, settings: Settings, loaders: ToolLoaders) {
    this.registry = new AgentRegistry(store, settings);
    this.#resolver = new Resolver(loaders);
    this.#remote = new RemoteLauncher(store, settings);
    this.#store = store;
    this.#settings = settings;
  }

  async launch(tool: ToolChoice, options: LaunchOptions, { mayTakeTerminal = true } = {}): Promise<Launched> {
    const request: LaunchRequest = { ...options, origin: { type: 'new' }, parent: undefined };
    return this.#launch(await abortable(this.#resolver.tool(tool), options.signal), request, mayTakeTerminal);
  }

  async relaunch(type: 'resume' | 'fork', target: string, options: ResumeOptions): Promise<Launched> {
    const context = { store: this.#store, settings: this.#settings, resolver: this.#resolver };
    const { tool, request } = await abortable(planResume(type, target, options, context), options.signal);
    return this.#launch(tool, request, true);
  }

  async close(): Promise<void> {
    await Promise.all([this.#remote.close(), this.registry.close()]);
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
    // The store's `tool` may have been written by a sandboxed agent, so it never names a module to load.
    const builtIn = tool !== null && this.#resolver.isBuiltIn(tool) ? { use: tool } : undefined;
    const own = findSpec(this.#settings, name)?.tool;
    // A wrapped built-in tool writes the same files, so its transcript needs no object of the caller's.
    const reference = own && 'use' in own ? own : (builtIn ?? requireSpec(this.#settings, name).tool);
    return readTranscript((await this.#resolver.tool(reference)).value, transcript, range);
  }

  async #launch(tool: Resolved<Tool>, request: LaunchRequest, mayTakeTerminal: boolean): Promise<Launched> {
    const settings = this.#settings;
    const delivery = await abortable(
      resolveDelivery(tool.value, request, settings, this.#resolver),
      request.signal,
    );
    const name = request.name ?? (await this.#inventName());
    request.signal?.throwIfAborted();
    const terminalIsFree = mayTakeTerminal && this.#terminalIsFree();
    const { spec, live } = planLaunch({ ...request, name }, { tool, ...delivery }, settings, terminalIsFree);
    if (spec.detached) {
      await this.#remote.launch({ spec, env: live.env }, live.signal);
      return { name: spec.name };
    }
    const given = typeof request.terminal === 'object' ? request.terminal : undefined;
    const takesOurs = spec.terminal === 'here' && !given;
    const terminal = takesOurs ? { input: process.stdin, output: process.stdout } : given;
    const launching = this.registry.launch(spec, { ...live, terminal });
    if (takesOurs) {
      terminalInUse = true;
      const release = () => {
        terminalInUse = false;
      };
      launching.then((hosted) => hosted.exited).then(release, release);
    }
    return { name: spec.name, hosted: await launching };
  }

  async #inventName(): Promise<string> {
    const name = await this.#store.read(freeName);
    // Launches that run side by side have not stored their names yet.
    if (this.#invented.has(name)) return this.#inventName();
    this.#invented.add(name);
    return name;
  }

  #terminalIsFree(): boolean {
    return !terminalInUse && !readIdentity(this.#settings) && process.stdout.isTTY && process.stdin.isTTY;
  }
}
