import { createHash } from 'node:crypto';
import { join, resolve } from 'node:path';
import { Bus, type Env, HcomError, killWithoutStore, type Settings } from '@hcom-grok/core';
import { type Config, homeOf, loadConfigWithPassword } from './config.ts';
import { printableUrl, URL_RULE } from './database-url.ts';
import { findPrograms } from './install.ts';
import { byTool, TOOL_LOADERS } from './tools.ts';

export interface BusOptions {
  /** The store's folder. The default is `$HCOM_GROK_DIR`, or else `hcom` in Grok's home. */
  dir?: string;
  /** A PostgreSQL database to use in place of SQLite. The default is the config's `url`, unless `dir` is given. */
  url?: string;
  /** Stands in for `process.env`: for the defaults, the config, and the agents that this bus launches. */
  env?: Env;
  /** Overrides keys of the user's config. */
  config?: Partial<Config>;
}

function postgresAt(url: string): Settings['postgres'] {
  if (!url) return;
  const location = printableUrl(url);
  if (!location) throw new HcomError('invalid', `The url ${URL_RULE}.`);
  return { url, location };
}

export function settingsFor({ dir, url, env = process.env, config: overrides }: BusOptions): Settings {
  const programs = findPrograms();
  const config = { ...loadConfigWithPassword(env).values, ...overrides };
  const postgres = postgresAt(String(url ?? overrides?.url ?? (dir === undefined ? config.url : '')).trim());
  const home = homeOf(env);
  // A sandboxed Grok may write in its own home, and nowhere else that lasts.
  const stateDir = resolve(dir ?? (env.HCOM_GROK_DIR || join(env.GROK_HOME || join(home, '.grok'), 'hcom')));
  const busId = createHash('sha256')
    .update(stateDir + (postgres?.location ?? ''))
    .digest('hex')
    .slice(0, 12);
  return {
    stateDir,
    postgres,
    privateDir: resolve(env.XDG_STATE_HOME || join(home, '.local', 'state'), 'hcom-grok', busId),
    env: { ...env },
    programs,
    maxHops: config.max_hops,
    retentionDays: config.retention_days,
    autoApprove: config.auto_approve,
    notes: config.notes || undefined,
    tag: config.tag || undefined,
    strategy: config.strategy,
    terminal: config.terminal || undefined,
    toolArgs: byTool('', (_, tool) => config[`${tool}_args`]),
    toolStrategies: byTool('', (_, tool) => config[`${tool}_strategy`] || undefined),
  };
}

/**
 * Opens the bus that the CLI uses too, unless `dir` or `url` names another. End with `close()` or
 * `await using`.
 *
 * @example
 * ```ts
 * await using bus = await openBus();
 * const me = await bus.join('lead');
 * await me.send('luna', 'Hello.');
 * ```
 */
export async function openBus(options: BusOptions = {}): Promise<Bus> {
  return Bus.open(settingsFor(options), TOOL_LOADERS);
}

/** `bus.kill` for when there is no bus yet. It ends this machine's agents even if the store will not open. */
export async function killAgents(
  targets: string | readonly string[],
  options: BusOptions = {},
): Promise<string[]> {
  const settings = settingsFor(options);
  return Bus.open(settings, TOOL_LOADERS).then(
    (bus) => bus.kill(targets).finally(() => bus.close()),
    (error) => killWithoutStore(settings, [targets].flat(), error),
  );
}
