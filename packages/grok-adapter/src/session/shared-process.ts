import type { RequestPermissionRequest, RequestPermissionResponse } from '@agentclientprotocol/sdk';
import {
  AcpClient,
  CommandGuard,
  createScratch,
  type Env,
  HcomError,
  type HookRelay,
  permissionAnswer,
  type Reaper,
  type Scratch,
  serveHooks,
} from '@hcom-grok/core';
import * as v from 'valibot';
import { grokHome } from '../home.ts';
import { type HookPayload, parseHook } from '../hooks/payload.ts';
import { findSession } from '../records/saved-session.ts';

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
const Handshake = v.object({ defaultAuthMethodId: v.picklist(['xai.api_key', 'cached_token']) });

/** One `grok agent stdio` for all of a host's headless agents that have the same environment. */
export class SharedProcess {
  readonly #program: string;
  readonly #env: Env;
  readonly #reaper: Reaper;
  readonly #scratch: Scratch;
  readonly #hooks: HookRelay;
  readonly #commands: CommandGuard;
  #pid: number | undefined;
  readonly #tenants = new Set<Tenant>();
  readonly #retired = new AbortController();
  readonly #forget: () => void;
  #client: Promise<AcpClient> | undefined;

  private constructor(program: string, env: Env, reaper: Reaper, forget: () => void) {
    this.#program = program;
    this.#reaper = reaper;
    this.#forget = forget;
    this.#commands = new CommandGuard(() => this.#pid, reaper);
    this.#scratch = createScratch(env, reaper);
    this.#hooks = serveHooks(this.#scratch.path, async ({ payload }) => {
      const hook = parseHook(payload);
      if (hook?.hookEventName === 'pre_tool_use') this.#commands.follow(true);
      return hook && this.#tenantOf(hook.sessionId, Boolean(hook.subagentType))?.onHook(hook);
    });
    this.#env = { ...env, ...this.#hooks.env };
  }

  static join(program: string, env: Env, reaper: Reaper, tenant: Tenant): SharedProcess {
    const pool = pools.get(reaper) ?? new Map<string, SharedProcess>();
    const key = JSON.stringify([
      program,
      Object.entries(env)
        .filter(([, value]) => value !== undefined)
        .sort(),
    ]);
    const shared = pool.get(key) ?? new SharedProcess(program, env, reaper, () => pool.delete(key));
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

  turnEnded(): void {
    if (![...this.#tenants].some(({ busy }) => busy)) this.#commands.follow(false);
  }

  /** The last to leave ends the process. */
  async leave(tenant: Tenant): Promise<void> {
    if (!this.#tenants.delete(tenant) || this.#tenants.size > 0) return;
    this.#forget();
    this.#retired.abort();
    await this.#client?.then(
      (client) => client.stop(),
      () => {},
    );
    this.#hooks.close();
    this.#scratch.remove();
  }

  async #start(): Promise<AcpClient> {
    const { signal } = this.#retired;
    const client = await AcpClient.start(this.#program, ['agent', '--no-leader', 'stdio'], {
      cwd: grokHome(this.#env),
      env: this.#env,
      reaper: this.#reaper,
      signal,
      onPermission: async (request, signal) =>
        this.#tenantOf(request.sessionId, true)?.onPermission(request, signal) ??
        permissionAnswer(request, false),
    });
    try {
      // Any other method would open a browser.
      const login = v.safeParse(Handshake, client.info._meta);
      if (!login.success)
        throw new HcomError('launch', 'Grok wants a login.', {
          fix: 'Run `grok login`, or set XAI_API_KEY.',
        });
      await client.phase(
        'the login',
        client.agent.request('authenticate', { methodId: login.output.defaultAuthMethodId }),
        signal,
      );
    } catch (error) {
      await client.stop();
      throw error;
    }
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
    const parentId = !tenant && orParent && findSession(sessionId, this.#env)?.parentId;
    return parentId ? this.#tenantOf(parentId, true) : tenant;
  }
}
