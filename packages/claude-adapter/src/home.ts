import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Env, findProgram, logError, parseJson, probe } from 'hcom-grok/adapter';
import * as v from 'valibot';

export const userHome = (env: Env): string => env.HOME || homedir();

export const claudeHome = (env: Env): string =>
  resolve(env.CLAUDE_CONFIG_DIR || join(userHome(env), '.claude'));

export const stateFolder = (env: Env): string =>
  resolve(env.XDG_STATE_HOME || join(userHome(env), '.local', 'state'), 'hcom-grok');

export const findClaude = (command: string, env: Env): string =>
  findProgram(command, env, 'Install Claude Code: npm install -g @anthropic-ai/claude-code');

const AuthStatus = v.object({ configDirectory: v.string() });

/**
 * The environment as Claude itself sees it, since `claude` may be a wrapper that chooses its home. It is for
 * finding Claude's files, and is never given to Claude.
 */
export async function envInsideClaude(command: string, env: Env, cwd?: string): Promise<Env> {
  // The folder may not be trusted, so its settings are left out.
  const args = ['--setting-sources=user', 'auth', 'status', '--json'];
  const ask = async () => probe(findClaude(command, env), args, { env: withoutParentClaude(env), cwd });
  const home = parseJson(
    AuthStatus,
    (await ask().catch(logError('asking Claude Code for its home'))) ?? '',
  )?.configDirectory;
  return !home || home === claudeHome(env) ? env : { ...env, CLAUDE_CONFIG_DIR: home };
}

/** What Claude tells its children about itself. A copy that inherits these takes itself for part of that session. */
const PARENT_VARIABLE =
  /^(?:AI_AGENT|CLAUDECODE|CLAUDE_(?:PID|EFFORT|ENV_FILE|PROJECT_DIR|PLUGIN_(?:ROOT|DATA)|CODE_(?:ENTRYPOINT|EXECPATH|SESSION_(?:ID|ATTENDED)|(?:CHILD|MESSAGING|STARTER|PERSONS)_\w+)))$/;

export const withoutParentClaude = (env: Env): Env =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !PARENT_VARIABLE.test(name)));
