import { HcomError } from '@hcom-grok/core';
import { FLAGS } from './flags.ts';
import { type Args, formatArgs, type Option, parseArgs } from './parse-args.ts';
import { settingsOf } from './settings-of.ts';

/**
 * The user's arguments for a resume or a fork: what still applies of `saved`, then `next`.
 * A new flag replaces the saved ones that set the same thing. The result names no session; the caller adds that.
 */
export function mergeResumeArgs(saved: readonly string[], next: readonly string[]): string[] {
  const before = parseArgs(saved);
  const now = parseArgs(next);
  if (now.command)
    throw new HcomError(
      'invalid',
      `"${now.command}" cannot be used here: the agent that you name decides the session.`,
      { fix: 'Leave it out.' },
    );
  const options = before.options.filter(({ name }) => !FLAGS[name]?.once);
  return formatArgs(overlay({ options, unknown: before.unknown, operands: [] }, now));
}

/** `newer`, and whatever of `older` it does not replace. */
export function overlay(older: Args, newer: Args): Args {
  const taken = new Set(newer.options.flatMap(subjectsOf));
  const spellings = new Set(newer.unknown.map(spelling));
  const kept = older.options.filter((option) => !subjectsOf(option).some((subject) => taken.has(subject)));
  return {
    ...(newer.command || newer.operands.length > 0 ? newer : older),
    options: [...kept, ...newer.options],
    unknown: [...older.unknown.filter((flag) => !spellings.has(spelling(flag))), ...newer.unknown],
  };
}

const spelling = ([flag]: string[]) => flag?.replace(/=.*/s, '');

function subjectsOf(option: Option): string[] {
  // A named set of permissions stands in place of a sandbox mode.
  const keys = settingsOf(option).map(([key]) => (key === 'default_permissions' ? 'sandbox_mode' : key));
  if (keys.length > 0) return keys;
  return [option.name === 'add-dir' ? `--add-dir=${option.value}` : `--${option.name}`];
}
