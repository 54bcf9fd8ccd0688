import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { type Env, findProgram, hasCode, parseJson, probe, probeVersion } from 'hcom-grok/adapter';
import * as v from 'valibot';

/** Where Grok's home is unless a wrapper moves it. */
export const defaultHome = (env: Env): string =>
  resolve(env.GROK_HOME || join(env.HOME || homedir(), '.grok'));

export const findGrok = (command: string, env: Env): string =>
  findProgram(
    command,
    env,
    'Install Grok Build (npm install -g @xai-official/grok), or add its folder to PATH.',
  );

const Inspection = v.object({
  grokVersion: v.string(),
  configSources: v.object({ layers: v.array(v.object({ role: v.string(), path: v.string() })) }),
});
const DiskUsage = v.object({ grok_home: v.string() });

/** Asks Grok for its version and its home, since `grok` may be a wrapper that chooses either. */
export async function inspectGrok(
  program: string,
  env: Env,
  cwd?: string,
): Promise<{ version: string; home: string }> {
  const ask = async <Schema extends v.GenericSchema>(command: string, schema: Schema) =>
    parseJson(schema, await probe(program, [command, '--json'], { env, cwd }).catch(unlessStalled));
  const inspection = await ask('inspect', Inspection);
  if (!inspection)
    return { version: (await probeVersion(program, { env, cwd })) ?? '0', home: defaultHome(env) };
  const config = inspection.configSources.layers.find(({ role }) => role === 'user')?.path;
  // Older versions name only a config file that exists. `du` always tells, but walks the whole home.
  const home = config ? dirname(config) : (await ask('du', DiskUsage))?.grok_home;
  return { version: inspection.grokVersion, home: home ?? defaultHome(env) };
}

/** A wrapper's own flags can make a subcommand fail. If Grok itself is broken, asking for its version says so. */
function unlessStalled(error: unknown): string {
  if (hasCode(error, 'timeout')) throw error;
  return '';
}

/** The home of the Grok that a launch would run, or the default home if there is none. */
export async function grokHome(env: Env = process.env, command = 'grok', cwd?: string): Promise<string> {
  try {
    return (await inspectGrok(findGrok(command, env), env, cwd)).home;
  } catch (error) {
    if (!hasCode(error, 'launch')) throw error;
    return defaultHome(env);
  }
}
