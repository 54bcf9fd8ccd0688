import { HcomError } from '../errors.ts';
import { type Args, flagValue, type Option } from './args.ts';
import type { FlagTable, Refusal } from './table.ts';

function refuse(subject: string, { reason, fix }: Refusal): never {
  throw new HcomError('invalid', `${subject} ${reason}.`, { fix });
}

/** The flag as the user wrote it, with its long name if they wrote a single letter. */
const asWritten = ({ name, words: [word = name] }: Option) =>
  word.startsWith('--') ? word.replace(/=.*/s, '') : `${word.slice(0, 2)} (${name})`;

/** Throws if the arguments are malformed, or would start anything but a session that stays open for mail. */
export function refuseUnusable(table: FlagTable, { subcommand, options }: Args): void {
  const command = subcommand === undefined ? undefined : table.subcommands?.[subcommand];
  if (typeof command === 'object') refuse(`\`${subcommand}\``, command);
  for (const option of options) {
    const { name, flag, values } = option;
    if (flag?.refused) refuse(asWritten(option), flag.refused);
    // After a merge, such a flag could take the next flag for its value.
    if (values.length === 0 && (flag?.value === 'required' || flag?.value === 'list'))
      refuse(name, { reason: 'has no value', fix: 'Give it one, or leave it out.' });
    if (values.length > 0 && flag?.value === 'none')
      refuse(name, { reason: 'takes no value', fix: 'Give it alone, or leave it out.' });
  }
}

/** Throws if the new arguments of a resume or a fork would change what the saved session has settled. */
export function refuseOnResume(saved: Args, next: Args): void {
  const fix = 'Leave it out, or launch a new agent.';
  const chooser = next.subcommand ?? next.options.find(({ flag }) => flag?.lifetime === 'session')?.name;
  if (chooser)
    refuse(chooser, {
      reason:
        'cannot be used to resume or fork: the agent that you name decides the session, which comes back in the folder or worktree that it had',
      fix,
    });
  for (const { name, flag } of next.options) {
    const had = flagValue(saved, name);
    if (flag?.merge === 'fixed' && had !== undefined && had !== flagValue(next, name))
      refuse(`This session has ${name} ${had},`, {
        reason: 'and a resume or a fork cannot change that',
        fix,
      });
  }
}
