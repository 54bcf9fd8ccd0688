import { HcomError } from '@hcom-grok/core';
import { RIVALS } from './flags.ts';
import { type Args, formatArgs, type Option, parseArgs } from './parse-args.ts';
import { refuseOneShot } from './refuse-one-shot.ts';

/**
 * The user's arguments for a resume or a fork: what still applies of `saved`, then `next`.
 * A new flag replaces the saved one, but denials add up. The result names no session; the caller adds that.
 */
export function mergeResumeArgs(saved: readonly string[], next: readonly string[]): string[] {
  const now = parseArgs(next);
  const chooser = now.options.find(({ scope }) => scope === 'session');
  if (chooser)
    throw new HcomError(
      'invalid',
      `${chooser.name} cannot be used to resume or fork: the agent that you name decides the session and its folder.`,
      { fix: 'Leave it out, or launch a new agent.' },
    );
  return formatArgs(overlay(lasting(parseArgs(saved)), now));
}

/** Only the flags that every launch of an agent gets. */
export const lasting = (args: Args): Args => ({
  ...args,
  options: args.options.filter(({ scope }) => scope === 'agent'),
  prompt: [],
});

/** `newer`, after what it leaves of `older`. Throws if either would open no session. */
export function overlay(older: Args, newer: Args): Args {
  refuseOneShot(older);
  refuseOneShot(newer);
  const kept = older.options.filter((option) => !newer.options.some((other) => replaces(other, option)));
  return {
    options: [...kept, ...newer.options],
    prompt: newer.prompt.length > 0 ? newer.prompt : older.prompt,
  };
}

function replaces(newer: Option, older: Option): boolean {
  if (newer.name !== older.name)
    return RIVALS.some((set) => set.includes(newer.name) && set.includes(older.name));
  return older.name !== '--disallowedTools' || older.values.every((value) => newer.values.includes(value));
}
