import { existsSync, readdirSync, rmSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { codeOf } from '../errors.ts';
import { randomToken } from '../mail/token.ts';
import type { Env, Settings } from '../settings.ts';
import { parseJson, readText, writeAtomically } from '../util/files.ts';
import { Outcome } from './outcome.ts';
import { AgentSpec } from './spec.ts';

// A sandboxed agent can write to the store, so a command there only points at a file in the private folder.
// These files also keep the environment, which has secrets, out of the store.

/** Names the start file for a detached host. A window's host gets it as an argument instead. */
export const START_FILE_VARIABLE = 'HCOM_GROK_HOST_FILE';

/** What a host needs before it can open the store. */
export interface HostStart {
  id: string;
  settings: Settings;
}

export interface Order {
  spec: AgentSpec;
  env: Env;
}

const Order = v.object({ spec: AgentSpec, env: v.record(v.string(), v.string()) });

/** Deletes a file, and returns whether this call was the one that did. */
function claim(path: string): boolean {
  try {
    unlinkSync(path);
    return true;
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    return false;
  }
}

function take(path: string): string | undefined {
  const text = readText(path);
  return claim(path) ? text : undefined;
}

/** Undefined if the launcher has given up on this host. */
export function takeStart(path: string): HostStart | undefined {
  const text = take(path);
  return text === undefined ? undefined : JSON.parse(text);
}

/** The private files of one host. An order is either taken by the host or withdrawn by the launcher, never both. */
export class Orders {
  readonly #start: HostStart;
  readonly #folder: string;

  constructor(start: HostStart) {
    this.#start = start;
    this.#folder = join(start.settings.privateDir, 'orders');
  }

  /** Returns the path of the start file. */
  writeStart(): string {
    writeAtomically(this.#path('start'), JSON.stringify(this.#start));
    return this.#path('start');
  }

  /** Returns the order's token. */
  place(order: Order): string {
    const token = randomToken();
    writeAtomically(this.#path(`${token}.order`), JSON.stringify(order));
    return token;
  }

  take(token: string): Order | undefined {
    return parseJson(Order, take(this.#path(`${token}.order`)) ?? '');
  }

  /** Returns false if the host has taken the order. */
  withdraw(token: string): boolean {
    return claim(this.#path(`${token}.order`));
  }

  /** The tokens of the orders that are neither taken nor withdrawn. */
  waiting(): string[] {
    return (existsSync(this.#folder) ? readdirSync(this.#folder) : []).flatMap((file) => {
      const [id, token = '', ...rest] = file.split('.');
      return id === this.#start.id && rest.join() === 'order' ? token : [];
    });
  }

  /** A host that cannot open the store has no other way to say why. */
  writeFailure(outcome: Outcome): void {
    writeAtomically(this.#path('failure'), JSON.stringify(outcome));
  }

  readFailure(): Outcome | undefined {
    return parseJson(Outcome, readText(this.#path('failure')) ?? '');
  }

  /** Removes what a host that never ran, or has ended, may have left. */
  clear(): void {
    for (const name of ['start', 'failure']) rmSync(this.#path(name), { force: true });
  }

  #path(name: string): string {
    return join(this.#folder, `${this.#start.id}.${name}`);
  }
}
