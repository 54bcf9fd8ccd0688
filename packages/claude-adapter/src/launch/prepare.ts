import { type Args, type Env, formatArgs, HcomError, type Launch, parseArgs } from 'hcom-grok/adapter';
import { FLAGS } from '../args/flags.ts';
import { envInsideClaude, findClaude, withoutParentClaude } from '../home.ts';
import { installPlugin } from '../hooks/install.ts';
import { REWAKE_VARIABLE } from '../hooks/rewake.ts';
import { findSession } from '../records/saved-session.ts';
import { readSettings } from './settings.ts';

/** What a launch runs, in a terminal or not. */
export interface Setup {
  program: string;
  args: Args;
  /** The flags for Claude, with the one that loads our hooks. */
  flags: string[];
  /** The words of the first prompt. */
  prompt: readonly string[];
  env: Env;
  /** The same as Claude sees it, after any wrapper. It says where Claude's files are. */
  insideEnv: Env;
  /** To follow the route's reason. */
  warning: string;
}

function sessionFlags(origin: Launch['origin']): string[] {
  if (origin.type === 'new') return [];
  return [`--resume=${origin.sessionId}`, ...(origin.type === 'fork' ? ['--fork-session'] : [])];
}

export async function prepareLaunch(command: string, launch: Launch): Promise<Setup> {
  const { origin } = launch;
  const env = { ...withoutParentClaude(launch.env), [REWAKE_VARIABLE]: undefined };
  const program = findClaude(command, env);
  const insideEnv = await envInsideClaude(command, env, launch.cwd);
  // Claude refuses to resume a session that never had a prompt, and a new one is the same thing.
  const empty = origin.type !== 'new' && !(await findSession(origin.sessionId, insideEnv));
  const args = parseArgs(FLAGS, [...(empty ? [] : sessionFlags(origin)), ...launch.args]);
  const layers = readSettings(args, launch.cwd, insideEnv).toReversed();
  if (layers.find((layer) => layer.disableAllHooks !== undefined)?.disableAllHooks)
    throw new HcomError('config', "Claude Code's settings have disableAllHooks, and mail depends on hooks.", {
      fix: 'Launch with --settings \'{"disableAllHooks":false}\'.',
    });
  const sandboxed = layers.find(({ sandbox }) => sandbox?.enabled !== undefined)?.sandbox?.enabled;
  const need = launch.server
    ? `it can reach ${launch.server}`
    : `sandbox.filesystem.allowWrite lists ${launch.stateDir}`;
  const warning = sandboxed ? `; from its sandbox it can answer only if ${need}` : '';
  return {
    program,
    args,
    env,
    insideEnv,
    warning,
    prompt: args.operands,
    flags: ['--plugin-dir', installPlugin(env), ...formatArgs(FLAGS, { ...args, operands: [] })],
  };
}
