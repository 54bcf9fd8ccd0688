import { setTimeout as sleep } from 'node:timers/promises';
import type {
  NewSessionRequest,
  RequestPermissionRequest,
  RequestPermissionResponse,
} from '@agentclientprotocol/sdk';
import {
  type AcpClient,
  abortable,
  type Channels,
  deferred,
  type Env,
  type Exit,
  logError,
  messageOf,
  permissionAnswer,
  type Session,
  within,
} from 'hcom-grok/adapter';
import * as v from 'valibot';
import type { HookPayload } from '../hooks/payload.ts';
import { type GrokLaunch, withoutParentGrok } from '../launch/prepare.ts';
import { unseenSandbox } from '../launch/unseen-sandbox.ts';
import { Driver } from './driver.ts';
import { describeRequest, isOurCommand } from './permission-request.ts';
import { SharedProcess, type Tenant } from './shared-process.ts';
import { forkSession } from './stdio-agent.ts';

const Defaults = v.fallback(
  v.optional(v.object({ modelState: v.object({ currentModelId: v.string() }) })),
  undefined,
);
const RESTARTS = 3;
const CLOSE_MS = 5000;

/** An agent with no terminal: one session of a shared process. */
export class HeadlessSession implements Session, Tenant {
  sessionId: string | undefined;
  readonly #launch: GrokLaunch;
  readonly #cwd: string;
  readonly #driver: Driver;
  readonly #shared: SharedProcess;
  readonly #exit = deferred<Exit>();
  readonly exited = this.#exit.promise;
  /** Aborts the permission requests of a turn that is over. */
  #turn = new AbortController();
  #stopping: Promise<void> | undefined;
  #recovery = Promise.resolve();

  private constructor(launch: GrokLaunch, env: Env) {
    this.#launch = launch;
    this.#cwd = launch.workFolder;
    this.#driver = new Driver(launch);
    launch.host.watch(() => this.busy || this.#afterTurn());
    this.#shared = SharedProcess.join(launch, env, this);
  }

  static async start(launch: GrokLaunch): Promise<Session> {
    const session = new HeadlessSession(
      launch,
      withoutParentGrok(await launch.host.sharedEnv('GROK_SESSION_ID')),
    );
    try {
      await session.#open();
      return session;
    } catch (error) {
      await session.stop();
      throw error;
    }
  }

  get busy(): boolean {
    return this.#driver.inTurn;
  }

  async channels(): Promise<Channels> {
    await this.#shared.mend();
    // Nobody can bring another session to the front, so there is never one to locate.
    const channels = this.#driver.channels();
    return { ...channels, locate: String(channels.prompt) };
  }

  offer(channel: string, text: string): Promise<void> {
    return this.#driver.offer(channel, text);
  }

  async interrupt(): Promise<void> {
    await this.#driver.cancel();
    this.#dropRequests();
  }

  stop(exit: Exit = { code: 0 }): Promise<void> {
    this.#stopping ??= (async () => {
      const { sessionId } = this;
      const closing = sessionId
        ? this.#driver.client?.agent.request('session/close', { sessionId })
        : undefined;
      this.#dropRequests();
      await within(CLOSE_MS, Promise.resolve(closing)).catch(logError('closing a Grok session'));
      await this.#shared.leave(this);
      this.#driver.close();
      this.#exit.resolve(exit);
    })();
    return this.#stopping;
  }

  onHook(hook: HookPayload): Promise<object | undefined> {
    return this.#driver.onHook(hook);
  }

  async onPermission(
    request: RequestPermissionRequest,
    signal: AbortSignal,
  ): Promise<RequestPermissionResponse> {
    const { preapprove, host } = this.#launch;
    if (preapprove && isOurCommand(request)) return permissionAnswer(request, true);
    this.#driver.front?.catchUp();
    return permissionAnswer(
      request,
      await host.permit(describeRequest(request), AbortSignal.any([signal, this.#turn.signal])),
    );
  }

  onDeath(): void {
    if (!this.#driver.front) return;
    this.#driver.lost("Grok's shared process");
    this.#dropRequests();
    this.#recovery = this.#recovery.then(() => this.#recover());
  }

  async #open(): Promise<void> {
    const { origin, signal, asked, sessionId } = this.#launch;
    const client = await abortable(this.#shared.connect(), signal);
    if (origin.type === 'new') {
      // Otherwise it would get whichever model the last agent chose.
      const defaultModel = v.parse(Defaults, client.info._meta)?.modelState.currentModelId;
      const options = this.#options();
      const request: NewSessionRequest = {
        cwd: this.#cwd,
        mcpServers: [],
        _meta: { ...options, modelId: options.modelId ?? defaultModel, sessionId },
      };
      this.sessionId = (
        await client.phase('opening a session', client.agent.request('session/new', request), signal)
      ).sessionId;
    } else {
      const source = { id: origin.sessionId, cwd: this.#launch.saved?.cwd ?? this.#cwd };
      this.sessionId = origin.type === 'fork' ? await forkSession(client, source, this.#launch) : source.id;
      await this.#load(client, this.sessionId, signal);
    }
    await this.#driver.open(this.sessionId);
    const sandbox = unseenSandbox(this.sessionId, this.#launch.home);
    if (sandbox) throw sandbox;
    this.#driver.client = client;
    if (asked.prompt !== undefined) this.#driver.prompt(asked.prompt);
    this.#driver.setCondition();
  }

  #options(): Record<string, unknown> {
    const { asked, instructions } = this.#launch;
    return {
      rules: instructions.rules,
      systemPromptOverride: instructions.override,
      modelId: asked.model,
      yoloMode: asked.alwaysApprove || undefined,
    };
  }

  async #load(client: AcpClient, sessionId: string, signal?: AbortSignal): Promise<void> {
    const options = this.#options();
    const request = { sessionId, cwd: this.#cwd, mcpServers: [], _meta: { ...options, noReplay: true } };
    await client.phase('resuming the session', client.agent.request('session/load', request), signal);
    // A loaded session keeps the model that it had.
    if (options.modelId)
      await client.phase(
        'choosing the model',
        client.agent.request('session/set_model', { sessionId, modelId: options.modelId }),
        signal,
      );
  }

  async #recover(): Promise<void> {
    for (let attempt = 1; this.sessionId && !this.#stopping && !this.#driver.client; attempt++) {
      try {
        const client = await this.#shared.connect();
        await this.#load(client, this.sessionId);
        this.#driver.front?.catchUp();
        this.#driver.client = client;
        this.#driver.setCondition();
      } catch (error) {
        logError("restarting Grok's shared process")(error);
        if (attempt === RESTARTS) return this.stop({ code: 1, reason: messageOf(error) });
        await sleep(200 * attempt);
      }
    }
  }

  #afterTurn(): void {
    this.#dropRequests();
    this.#shared.turnEnded();
  }

  #dropRequests(): void {
    this.#turn.abort();
    this.#turn = new AbortController();
  }
}
