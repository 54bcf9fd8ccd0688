import { delimiter, join, resolve } from 'node:path';
import { shellQuote } from '../process/child.ts';
import type { Env, Settings } from '../settings.ts';
import { readText, writeAtomically } from '../util/files.ts';
import { withoutShellStartup, withShellStartup } from './shell-startup.ts';

/** How a process inside an agent finds its name: directly, or by a session id in the named variable. */
export type Identity = { HCOM_GROK_AGENT: string } | { HCOM_GROK_SESSION_FROM: string };

const BLANK = { HCOM_GROK_AGENT: undefined, HCOM_GROK_SESSION_FROM: undefined, HCOM_GROK_HOOK: undefined };

const MOVED =
  'hcom-grok: hcom-grok or Node was moved or removed after this agent started. Ask the user to kill and resume it.';

/** The agent that this process runs inside, if that agent is on this bus. */
export function readIdentity({
  env,
  stateDir,
  postgres,
}: Settings): { name: string } | { sessionId: string } | undefined {
  if (env.HCOM_GROK_DIR === undefined || resolve(env.HCOM_GROK_DIR) !== stateDir) return;
  if (env.HCOM_GROK_URL_FILE && readText(env.HCOM_GROK_URL_FILE)?.trim() !== (postgres?.url ?? '')) return;
  if (env.HCOM_GROK_AGENT) return { name: env.HCOM_GROK_AGENT };
  if (env.HCOM_GROK_SESSION_FROM) return { sessionId: env[env.HCOM_GROK_SESSION_FROM] ?? '' };
}

/** The environment with no trace of the agent that this process may be inside. */
export function withoutIdentity(env: Env, { privateDir }: Settings): Env {
  const path = env.PATH?.split(delimiter).filter((folder) => !folder.startsWith(join(privateDir, 'bin')));
  return { ...withoutShellStartup(env), ...BLANK, PATH: path?.join(delimiter) };
}

/**
 * The environment for an agent, with a `hcom-grok` first on its PATH. That command sets the identity again
 * itself, because tools match permission rules after stripping a prefix such as `HCOM_GROK_AGENT=`.
 */
export function withIdentity(env: Env, identity: Identity, settings: Settings): Env {
  const variables = { ...identity, HCOM_GROK_DIR: settings.stateDir, HCOM_GROK_URL_FILE: urlFile(settings) };
  const folder = join(settings.privateDir, 'bin', Object.values(identity).join());
  const [node, cli] = [process.execPath, settings.programs.cli].map(shellQuote);
  const script = [
    '#!/bin/sh',
    // With either of Node's variables, an agent could choose the code that this pre-approved command runs.
    'unset NODE_OPTIONS NODE_COMPILE_CACHE HCOM_GROK_AGENT HCOM_GROK_SESSION_FROM HCOM_GROK_URL',
    `export ${Object.entries(variables)
      .map(([name, value]) => `${name}=${shellQuote(value)}`)
      .join(' ')}`,
    `[ -x ${node} ] && [ -f ${cli} ] && exec ${node} ${cli} "$@"`,
    `echo ${shellQuote(MOVED)} >&2; exit 1`,
  ];
  writeAtomically(join(folder, 'hcom-grok'), `${script.join('\n')}\n`, 0o700);
  const PATH = [folder, env.PATH].filter(Boolean).join(delimiter);
  return withShellStartup({ ...env, ...variables, HCOM_GROK_URL: undefined, PATH }, folder);
}

/**
 * The file from which an agent's commands read the store's URL, so that they use the host's store whatever the
 * config says. The URL can hold a password, and a model may print its environment, so it is not in a variable.
 */
function urlFile({ postgres, privateDir }: Settings): string {
  if (!postgres) return '/dev/null';
  const file = join(privateDir, 'url');
  writeAtomically(file, postgres.url);
  return file;
}
