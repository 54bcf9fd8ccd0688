import { realpathSync } from 'node:fs';
import { delimiter, dirname, join, sep } from 'node:path';
import { type Env, HcomError, isFile, readText, requireLazily } from '@hcom-grok/core';
import * as v from 'valibot';
import { grokHome } from '../home.ts';

const Config = v.object({
  sandbox: v.optional(v.object({ profile: v.optional(v.string()) })),
  permission: v.optional(v.object({ ask: v.optional(v.array(v.string()), []) })),
});

/** What Grok's config files say that bears on a launch. */
export interface Policy {
  sandbox: string | undefined;
  /** The user wants to be asked about our commands. Grok puts that above any allow rule, and so must we. */
  asksAboutUs: boolean;
}

const COVERS_OUR_COMMANDS = /^(\*|Bash(\((\*|hcom-grok.*)\))?)$/;

export function readPolicy(env: Env, cwd: string): Policy {
  const home = grokHome(env);
  const files = [
    ...['/etc/grok', home].map((folder) => join(folder, 'requirements.toml')),
    ...ancestors(cwd).map((folder) => join(folder, '.grok', 'config.toml')),
    join(home, 'config.toml'),
    ...[home, '/etc/grok'].map((folder) => join(folder, 'managed_config.toml')),
  ];
  const configs = files.flatMap(readConfig);
  return {
    sandbox: [env.GROK_SANDBOX, ...configs.map(({ sandbox }) => sandbox?.profile)].find(isSandbox),
    asksAboutUs: configs.some(({ permission }) =>
      permission?.ask.some((rule) => COVERS_OUR_COMMANDS.test(rule)),
    ),
  };
}

export const isSandbox = (profile: string | undefined): boolean =>
  Boolean(profile) && !['off', 'none'].includes(profile ?? '');

const ancestors = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...ancestors(dirname(folder))];

/** A file that cannot be read is Grok's to report. */
function readConfig(path: string): v.InferOutput<typeof Config>[] {
  try {
    const text = readText(path);
    if (!text) return [];
    const toml: typeof import('smol-toml') = requireLazily('smol-toml');
    return [v.parse(Config, toml.parse(text))];
  } catch {
    return [];
  }
}

/** Refuses a built-in sandbox that gives commands no network. A relay would be a hole in it. */
export function requireNetwork(sandbox: string | undefined, server: string): void {
  if (sandbox !== 'read-only' && sandbox !== 'strict') return;
  throw new HcomError(
    'launch',
    `In the sandbox "${sandbox}" the agent could not answer, because it has no network to reach ${server}.`,
    { fix: 'Use the sandbox "workspace", or a bus with no url.' },
  );
}

/** Refuses a built-in sandbox in which the agent could take mail, but never answer. */
export function requireWritableStore(
  sandbox: string | undefined,
  stateDir: string,
  env: Env,
  cwd: string,
): void {
  const home = grokHome(env);
  const writable: Record<string, string[]> = {
    workspace: [home, cwd],
    'read-only': [home],
    strict: [join(home, 'sessions'), cwd],
  };
  const folders = writable[sandbox ?? ''];
  const temporary = ['/tmp', '/var/tmp', '/private/tmp', env.TMPDIR ?? '/tmp'];
  if (
    !folders ||
    [...folders, ...temporary].some((folder) => `${stateDir}${sep}`.startsWith(join(folder, sep)))
  )
    return;
  throw new HcomError(
    'launch',
    `In the sandbox "${sandbox}" the agent could not answer, because it cannot write to ${stateDir}.`,
    { fix: `Set HCOM_GROK_DIR=${join(folders[0] ?? home, 'hcom')} for all of the team.` },
  );
}

/** `strict` reads only the system's folders, so the command that a launch puts on the PATH is out of its reach. */
export function requireSystemInstall(sandbox: string | undefined, env: Env): void {
  const installed = (name: string) =>
    (env.PATH ?? '')
      .split(delimiter)
      .some((folder) => isFile(join(folder, name)) && realpathSync(join(folder, name)).startsWith('/usr/'));
  if (sandbox !== 'strict' || ['node', 'hcom-grok'].every(installed)) return;
  throw new HcomError(
    'launch',
    'In the sandbox "strict" the agent could not answer, because it cannot read hcom-grok.',
    { fix: 'Install Node and hcom-grok under /usr, or use the sandbox "workspace".' },
  );
}
