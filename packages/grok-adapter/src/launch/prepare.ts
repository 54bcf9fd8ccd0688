import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import {
  type Args,
  compareVersions,
  type Env,
  flagValue,
  hasFlag,
  type Launch,
  parseArgs,
  withoutShellStartup,
} from 'hcom-grok/adapter';
import { FLAGS } from '../args/flags.ts';
import { findGrok, inspectGrok } from '../home.ts';
import { addHooks } from '../hooks/install.ts';
import { isShellMark, SHELL_MARK } from '../hooks/payload.ts';
import { findSession, type SavedSession, systemPromptOf } from '../records/saved-session.ts';
import { chooseMode, type Instructions, instructionsFor, type Mode, sessionIdFor } from './plan.ts';
import {
  isSandbox,
  readPolicy,
  requireNetwork,
  requireSystemInstall,
  requireWritableStore,
} from './policy.ts';

/** A launch, with all that is particular to Grok decided. */
export interface GrokLaunch extends Launch {
  program: string;
  home: string;
  /** The folder that it works in, which `--cwd` may change. */
  workFolder: string;
  /** The session that it resumes or forks. */
  saved: SavedSession | undefined;
  parsedArgs: Args;
  mode: Mode;
  instructions: Instructions;
  /** What the arguments ask of a session in a shared process. */
  asked: { model: string | undefined; alwaysApprove: boolean; prompt: string | undefined };
  sessionId: string | undefined;
  /** This version gives a PostToolUse hook's context to the model. Older ones drop it. */
  toolHookWorks: boolean;
  /** On macOS, Grok answers a short paste by attaching any image that is on the clipboard. */
  pasteIsSafe: boolean;
}

/** A parent Grok's own variables would tie the child to its session, its leader and its model. */
export function withoutParentGrok(env: Env): Env {
  const overlay = env.HCOM_GROK_SET_OVERLAY
    ? { GROK_CONFIG: undefined, HCOM_GROK_SET_OVERLAY: undefined }
    : {};
  const mark = isShellMark(env[SHELL_MARK]) ? { [SHELL_MARK]: undefined } : {};
  return { ...env, ...overlay, ...mark, GROK_SESSION_ID: undefined, GROK_LEADER_SOCKET: undefined };
}

/** A leader whose default is not `--model` switches to that after the start, and the switch drops the rules. */
function leaderDefaults(args: Args): Env {
  const model = flagValue(args, '--model');
  return model
    ? { GROK_CONFIG: JSON.stringify({ models: { default: model } }), HCOM_GROK_SET_OVERLAY: '1' }
    : {};
}

/** `foundSandbox` is one that an earlier attempt ran into. */
export async function prepareLaunch(
  command: string,
  launch: Launch,
  foundSandbox?: string,
): Promise<GrokLaunch> {
  const { origin } = launch;
  const env = withoutParentGrok(launch.env);
  const parsedArgs = parseArgs(FLAGS, launch.args);
  const program = findGrok(command, env);
  const cwd = resolve(launch.cwd, flagValue(parsedArgs, '--cwd') ?? '.');
  const { version, home } = await inspectGrok(program, env, launch.cwd);
  const saved = origin.type === 'new' ? undefined : findSession(origin.sessionId, home);
  const policy = readPolicy({ env, home, cwd });
  const sandbox = [flagValue(parsedArgs, '--sandbox'), saved?.sandbox, policy.sandbox, foundSandbox].find(
    isSandbox,
  );
  const preapprove = launch.preapprove && !policy.asksAboutUs;
  const silentMode = preapprove && !hasFlag(parsedArgs, '--always-approve') ? policy.silentMode : undefined;
  const mode = chooseMode({ ...launch, env }, parsedArgs, { sandbox, silentMode });
  if (launch.server) requireNetwork(sandbox, launch.server);
  else requireWritableStore(sandbox, launch.stateDir, { env, home, cwd });
  requireSystemInstall(sandbox, env);
  addHooks({ GROK_HOME: home });
  // A shell in that sandbox could not read our start-up files, and would say so before every command.
  const shellEnv = sandbox === 'strict' ? withoutShellStartup(env) : env;
  return {
    ...launch,
    env: mode.kind === 'attach' ? { ...env, ...leaderDefaults(parsedArgs) } : shellEnv,
    program,
    home,
    workFolder: cwd,
    saved,
    parsedArgs,
    mode,
    preapprove,
    instructions: instructionsFor(parsedArgs, launch.primer, saved && systemPromptOf(saved)),
    asked: {
      model: flagValue(parsedArgs, '--model'),
      alwaysApprove: hasFlag(parsedArgs, '--always-approve'),
      prompt: parsedArgs.operands[0],
    },
    sessionId: sessionIdFor(launch, parsedArgs, randomUUID()),
    toolHookWorks: compareVersions(version, '1.0.41') >= 0,
    pasteIsSafe: process.platform === 'linux',
  };
}
