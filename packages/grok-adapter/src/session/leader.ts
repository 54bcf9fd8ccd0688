import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type AcpConnection,
  type Child,
  deferred,
  type Env,
  HcomError,
  logError,
  type Scratch,
  startChild,
} from 'hcom-grok/adapter';
import type { GrokLaunch } from '../launch/prepare.ts';
import { joinLeader } from './leader-client.ts';
import { LeaderRelay, type RelayListener } from './leader-relay.ts';

export interface LeaderListener extends Pick<RelayListener, 'rewriting'> {
  /** The leader died. The terminal reloads its sessions into the next one by itself. */
  died(): void;
  connected(client: AcpConnection | undefined): void;
}

const START_MS = 20_000;
const JOINING = "joining Grok's leader";

/** A private leader process, which holds the agent for the user's terminal, and our own client of it. */
export class Leader {
  /** Where the terminal connects. */
  readonly socket: string;
  /** Resolves when the terminal first connects. */
  readonly joined: Promise<void>;
  wasJoined = false;
  readonly #ownSocket: string;
  readonly #launch: GrokLaunch;
  readonly #env: Env;
  readonly #listener: LeaderListener;
  readonly #stopping = new AbortController();
  readonly #scratch: Scratch;
  readonly #relay: LeaderRelay;
  #child: Child | undefined;
  #connection: AbortController | undefined;
  #connected = Promise.resolve();
  #keeping: Promise<unknown> | undefined;

  constructor(launch: GrokLaunch, env: Env, scratch: Scratch, listener: LeaderListener) {
    const joined = deferred();
    this.joined = joined.promise;
    this.socket = join(scratch.path, 'relay.sock');
    this.#ownSocket = join(scratch.path, 'leader.sock');
    this.#launch = launch;
    this.#env = env;
    this.#scratch = scratch;
    this.#listener = listener;
    this.#relay = new LeaderRelay(this.#ownSocket, launch.preapprove, {
      rewriting: listener.rewriting,
      connected: () => {
        this.wasJoined = true;
        joined.resolve();
      },
    });
  }

  get pid(): number | undefined {
    return this.#child?.process.pid;
  }

  /** Resolves when the terminal can connect. */
  async start(): Promise<void> {
    const child = this.#spawn();
    let ended = false;
    child.exited.then(() => {
      ended = true;
    });
    for (const deadline = Date.now() + START_MS; !existsSync(this.#ownSocket); await sleep(5)) {
      this.#launch.signal.throwIfAborted();
      if (ended || Date.now() > deadline)
        throw new HcomError(
          ended ? 'launch' : 'timeout',
          `Grok's leader ${ended ? 'ended' : 'stalled'} while starting. Its stderr ends: ${child.stderrTail()}`,
        );
    }
    // A terminal that finds no leader starts one that never exits, unless it cannot open the lock beside its socket.
    await this.#scratch.keep('relay.lock', async (path) => void (await mkdir(path)));
    await this.#scratch.keep('relay.sock', (path) => this.#relay.listen(path));
    this.#keeping = this.#keepLeader().catch(logError("restarting Grok's leader"));
  }

  /**
   * Call once the terminal has a session in this leader. A leader takes `--rules` from whichever client greets
   * it first, so ours must come second.
   */
  connect(): void {
    if (this.#connection || this.#stopping.signal.aborted) return;
    this.#connection = new AbortController();
    const signal = AbortSignal.any([this.#connection.signal, this.#stopping.signal]);
    this.#connected = this.#connected.then(() => this.#keepClient(signal)).catch(logError(JOINING));
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#relay.close();
    await this.#connected;
    await this.#child?.stop();
    await this.#keeping;
  }

  #spawn(): Child {
    const { program, cwd, host } = this.#launch;
    // Without --relay-on-demand it would connect to its makers' remote relay.
    const args = [
      'agent',
      'leader',
      '--relay-on-demand',
      '--no-auto-update',
      '--leader-socket',
      this.#ownSocket,
    ];
    this.#child = startChild(program, args, { cwd, env: this.#env, reaper: host.reaper });
    this.#child.process.stdout.resume();
    return this.#child;
  }

  async #keepLeader(): Promise<void> {
    const { signal } = this.#stopping;
    for (;;) {
      const began = Date.now();
      await this.#child?.exited;
      signal.throwIfAborted();
      this.#connection?.abort();
      this.#connection = undefined;
      this.#listener.died();
      await sleep(Date.now() - began < 1000 ? 500 : 0, undefined, { signal });
      await this.#scratch.mend();
      signal.throwIfAborted();
      this.#spawn();
    }
  }

  async #keepClient(signal: AbortSignal): Promise<void> {
    for (; ; await sleep(300, undefined, { signal })) {
      signal.throwIfAborted();
      await joinLeader(this.#ownSocket, signal, (client) => this.#listener.connected(client)).catch(
        logError(JOINING),
      );
      this.#listener.connected(undefined);
      // Only a new leader makes its socket again.
      if (!signal.aborted && !existsSync(this.#ownSocket)) await this.#child?.stop();
    }
  }
}
