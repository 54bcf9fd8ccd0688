import { HcomError } from '@hcom-grok/core';
import { findFlag, RIVALS } from './flags.ts';
import { type Arg, flagValue, flagValues, formatArgs, hasFlag, parseArgs } from './parse-args.ts';
import { refuseOneShot } from './refuse-one-shot.ts';

/**
 * The user's arguments for a resume or a fork: what still applies of `saved`, then `next`.
 * A new flag replaces the saved one, but denials add up and the sandbox cannot change.
 * The result names no session; the caller adds that.
 */
export function mergeResumeArgs(saved: readonly string[], next: readonly string[]): string[] {
  const before = parseArgs(saved);
  const now = parseArgs(next);
  refuseOneShot([...before, ...now]);
  refuseSessionFlags(now);
  refuseOtherSandbox(before, now);

  const kept = before.filter((arg) => outlivesLaunch(arg) && !now.some((newer) => replaces(newer, arg)));
  return formatArgs([...kept, ...now.map((arg) => withSavedRemovals(arg, before))]);
}

function refuseSessionFlags(args: readonly Arg[]): void {
  for (const arg of args) {
    if (arg.kind !== 'flag' || findFlag(arg.name)?.scope !== 'session') continue;
    const cause = arg.name.startsWith('--worktree')
      ? 'a session comes back in the folder or worktree that it had'
      : 'the agent that you name decides the session';
    throw new HcomError('invalid', `${arg.name} cannot be used to resume or fork: ${cause}.`, {
      fix: 'Leave it out, or launch a new agent.',
    });
  }
}

function refuseOtherSandbox(before: readonly Arg[], now: readonly Arg[]): void {
  const had = flagValue(before, '--sandbox');
  if (had === undefined || !hasFlag(now, '--sandbox') || flagValue(now, '--sandbox') === had) return;
  throw new HcomError(
    'invalid',
    `This session has --sandbox ${had}, and Grok cannot change a session's sandbox.`,
    { fix: 'Leave the flag out, or launch a new agent.' },
  );
}

function outlivesLaunch(arg: Arg): boolean {
  return arg.kind === 'flag' ? findFlag(arg.name)?.scope === 'agent' : arg.kind === 'unknown';
}

function replaces(newer: Arg, older: Arg): boolean {
  if (newer.kind === 'unknown' && older.kind === 'unknown') return spelling(newer) === spelling(older);
  if (newer.kind !== 'flag' || older.kind !== 'flag') return false;
  if (newer.name === older.name) return older.name !== '--deny' || newer.value === older.value;
  return RIVALS.some((pair) => pair.includes(newer.name) && pair.includes(older.name));
}

const spelling = ({ words }: Arg) => words[0]?.replace(/=.*/s, '');

/** Grok takes `--disallowed-tools` only once, so the saved list joins the new one. */
function withSavedRemovals(arg: Arg, before: readonly Arg[]): Arg {
  if (arg.kind !== 'flag' || arg.name !== '--disallowed-tools' || !hasFlag(before, arg.name)) return arg;
  const tools = flagValues([...before, arg], arg.name).flatMap((list) => list.split(','));
  const value = [...new Set(tools.filter(Boolean))].join(',');
  return { ...arg, value, words: value.startsWith('-') ? [`${arg.name}=${value}`] : [arg.name, value] };
}
