import {
  type Args,
  CANNOT_SEND,
  flagValue,
  formatArgs,
  HcomError,
  hasFlag,
  type Launch,
  PREAPPROVED,
  replacePrimer,
} from 'hcom-grok/adapter';
import { FLAGS } from '../args/flags.ts';
import { ALLOW_RULE } from './policy.ts';

/** The flags that one session of a shared process can be given. */
export const HOLD_IN_SHARED = [
  '--rules',
  '--always-approve',
  '--model',
  '--system-prompt-override',
  '--session-id',
  '--cwd',
];
/** The flags that are proven, by test, to hold when the agent runs in a leader. Grok drops others there. */
export const HOLD_IN_LEADER = [...HOLD_IN_SHARED, '--minimal', '--fullscreen', '--no-alt-screen'];

export interface Mode {
  /** `shared` is a session of one headless process. The others have a terminal, hidden or not. */
  kind: 'shared' | 'attach' | 'sentinel';
  reason: string;
}

export function chooseMode(
  { terminal, strategy, env }: Pick<Launch, 'terminal' | 'strategy' | 'env'>,
  args: Args,
  { sandbox, silentMode }: { sandbox?: string; silentMode?: string },
): Mode {
  const uses = (channel: string) => strategy.channels.includes(channel);
  const canType = uses('composer') || uses('paste');
  const mute =
    silentMode &&
    `${CANNOT_SEND} in the permission mode "${silentMode}"; use the strategy auto, or allow ${ALLOW_RULE} in Grok's config`;
  const obstacle = (holding: readonly string[]) => {
    if (sandbox) return `the sandbox "${sandbox}" applies`;
    if (silentMode && canType)
      return `in the permission mode "${silentMode}" it can send only by --allow, which leader mode drops`;
    const option = args.options.find(({ name }) => !holding.includes(name));
    return option && `${option.words[0]?.replace(/=.*/s, '')} is not known to hold in leader mode`;
  };
  if (!['prompt', 'attachment', 'interject'].some(uses))
    return { kind: 'sentinel', reason: `the strategy is ${strategy.name}` };
  if (!terminal && !obstacle(HOLD_IN_SHARED))
    return { kind: 'shared', reason: mute || 'it is headless, in a shared process' };
  // `--model` holds only through Grok's config overlay, which may be in use already.
  const overlayTaken = env.GROK_CONFIG || env.GROK_CONFIG_PATH;
  const why = obstacle(HOLD_IN_LEADER.filter((flag) => !overlayTaken || flag !== '--model'));
  if (!why)
    return { kind: 'attach', reason: mute || 'every flag holds in leader mode, and no sandbox applies' };
  if (canType) return { kind: 'sentinel', reason: why };
  throw new HcomError('invalid', `The strategy "${strategy.name}" needs to attach, but ${why}.`, {
    fix: 'Use auto or sentinel.',
  });
}

export interface Instructions {
  /** The user's rules, then the primer. */
  rules: string;
  /** The whole system prompt, where Grok would otherwise ignore the rules. */
  override: string | undefined;
}

/** Grok ignores `--rules` on a resume or a fork, and when the system prompt is overridden. */
export function instructionsFor(args: Args, primer: string, savedPrompt: string | undefined): Instructions {
  const own = flagValue(args, '--rules');
  const rules = [own, primer].filter(Boolean).join('\n\n');
  const base = flagValue(args, '--system-prompt-override') ?? savedPrompt;
  if (base === undefined) return { rules, override: undefined };
  const primed = replacePrimer(base, primer) ?? `${base}\n\n${primer}`;
  const override = own && !primed.includes(own) ? `${primed}\n\n${own}` : primed;
  return { rules, override: override === savedPrompt ? undefined : override };
}

/** The id that the session will have, unless the user's own flags leave that to Grok. */
export function sessionIdFor(
  { origin }: Pick<Launch, 'origin'>,
  args: Args,
  unused: string,
): string | undefined {
  if (origin.type === 'resume') return origin.sessionId;
  const continues = ['--resume', '--continue', '--load'].some((name) => hasFlag(args, name));
  return flagValue(args, '--session-id')?.toLowerCase() ?? (continues ? undefined : unused);
}

export function terminalArgs(
  { origin, preapprove }: Pick<Launch, 'origin' | 'preapprove'>,
  args: Args,
  {
    sessionId,
    instructions,
    leaderSocket,
  }: { sessionId: string | undefined; instructions: Instructions; leaderSocket: string | undefined },
): string[] {
  const ours = [`--rules=${instructions.rules}`];
  if (instructions.override) ours.push(`--system-prompt-override=${instructions.override}`);
  if (origin.type !== 'new') ours.push(`--resume=${origin.sessionId}`);
  if (origin.type === 'fork') ours.push('--fork-session');
  if (origin.type !== 'resume' && sessionId) ours.push(`--session-id=${sessionId}`);
  if (leaderSocket) ours.push('--leader', `--leader-socket=${leaderSocket}`);
  else ours.push('--no-leader');
  if (preapprove && !leaderSocket)
    ours.push(
      ...PREAPPROVED.flatMap((command) => [`--allow=Bash(${command})`, `--allow=Bash(${command} *)`]),
    );

  const replaced = ['--rules', '--system-prompt-override', '--session-id', '--no-leader'];
  const options = args.options.filter(({ name }) => !replaced.includes(name));
  return [...ours, ...formatArgs(FLAGS, { ...args, options })];
}
