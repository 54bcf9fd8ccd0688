import type { RequestPermissionRequest, RequestPermissionResponse } from '@agentclientprotocol/sdk';
import {
  type AcpClient,
  CommandGuard,
  type Env,
  permissionAnswer,
  type Reaper,
  Scratch,
  serveHooks,
  tempFolder,
} from 'hcom-grok/adapter';
import { type HookPayload, parseHook, SHELL_MARK } from '../hooks/payload.ts';
import type { GrokLaunch } from '../launch/prepare.ts';
import { findSession } from '../records/saved-session.ts';
import { startStdioAgent } from './stdio-agent.ts';

/** One agent's side of a shared process. */
export interface Tenant {
  readonly sessionId: string | undefined;
  readonly busy: boolean;
  onHook(hook: HookPayload): Promise<object | undefined>;
  onPermission(request: RequestPermissionRequest, signal: AbortSignal): Promise<RequestPermissionResponse>;
  /** The process died. `connect` gives the next one. */
  onDeath(): void;
}

/** Each host has one reaper, so it stands for the host here. */
const pools = new WeakMap<Reaper, Map<string, SharedProcess>>();

/** One `grok agent stdio` for all of a host's headless agents that have the same environment. */
export class SharedProcess {
  readonly #program: string;
  readonly #env: Env;
  readonly #reaper: Reaper;
  readonly #scratch: Scratch;
  readonly #home: string;
  #hooks: Promise<Env> | undefined;
  readonly #commands: CommandGuard;
  #pid: number | undefined;
  readonly #tenants = new Set<Tenant>();
  readonly #retired = new AbortController();
  readonly #forget: () => void;
  #client: Promise<AcpClient> | undefined;

  private constructor({ program, home, host: { reaper } }: GrokLaunch, env: Env, forget: () => void) {
    this.#program = program;
    this.#home = home;
    this.#env = env;
    this.#reaper = reaper;
    this.#forget = forget;
    this.#commands = new CommandGuard(() => this.#pid, reaper);
    this.#scratch = new Scratch(tempFolder(env), reaper);
  }

  static join(launch: GrokLaunch, env: Env, tenant: Tenant): SharedProcess {
    const {
      program,
      home,
      host: { reaper },
    } = launch;
    const pool = pools.get(reaper) ?? new Map<string, SharedProcess>();
    const key = JSON.stringify([
      program,
      home,
      Object.entries(env)
        .filter(([, value]) => value !== undefined)
        .sort(),
    ]);
    const shared = pool.get(key) ?? new SharedProcess(launch, env, () => pool.delete(key));
    pools.set(reaper, pool.set(key, shared));
    shared.#tenants.add(tenant);
    return shared;
  }

  connect(): Promise<AcpClient> {
    this.#client ??= this.#start().catch((error) => {
      this.#client = undefined;
      throw error;
    });
    return this.#client;
  }

  /** Call before mail is offered, since hooks are silent while their folder is gone. */
  mend(): Promise<void> {
    return this.#scratch.mend();
  }

  turnEnded(): void {
    if (![...this.#tenants].some(({ busy }) => busy)) this.#commands.follow(false);
  }

  /** The last to leave ends the process. */
  async leave(tenant: Tenant): Promise<void> {
    if (!this.#tenants.delete(tenant) || this.#tenants.size > 0) return;
    this.#forget();
    this.#retired.abort();
    // A start that failed was reported to whoever asked for it.
    await this.#client?.then(
      (client) => client.stop(),
      () => {},
    );
    await this.#scratch.remove();
  }

  async #start(): Promise<AcpClient> {
    const { signal } = this.#retired;
    this.#hooks ??= serveHooks(this.#scratch, SHELL_MARK, async (call) => {
      const hook = parseHook(call);
      if (hook?.hookEventName === 'pre_tool_use') this.#commands.follow(true);
      return hook && this.#tenantOf(hook.sessionId, Boolean(hook.subagentType))?.onHook(hook);
    });
    const client = await startStdioAgent(this.#program, {
      cwd: this.#home,
      env: { ...this.#env, ...(await this.#hooks) },
      reaper: this.#reaper,
      signal,
      onPermission: async (request, signal) =>
        this.#tenantOf(request.sessionId, true)?.onPermission(request, signal) ??
        permissionAnswer(request, false),
    });
    this.#pid = client.pid;
    client.exited.then(() => {
      this.#client = this.#pid = undefined;
      this.#commands.end();
      for (const tenant of this.#tenants) tenant.onDeath();
    });
    return client;
  }

  #tenantOf(sessionId: string, orParent: boolean): Tenant | undefined {
    const tenant = [...this.#tenants].find((candidate) => candidate.sessionId === sessionId);
    const parentId = !tenant && orParent && findSession(sessionId, this.#home)?.parentId;
    return parentId ? this.#tenantOf(parentId, true) : tenant;
  }
}
