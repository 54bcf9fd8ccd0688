import { HcomError } from '@hcom-grok/core';
import type { Args } from './parse-args.ts';

/** Throws if these arguments would start anything but a session that stays open for mail. */
export function refuseOneShot({ options, subcommand }: Args): void {
  const refuse = (problem: string, fix: string) => {
    throw new HcomError('invalid', problem, { fix });
  };
  if (subcommand)
    refuse(
      `\`${subcommand}\` is a Claude Code subcommand, which opens no session that could take mail.`,
      `Run \`claude ${subcommand}\` yourself.`,
    );
  for (const { name, scope, value, values } of options) {
    if (scope === 'elsewhere')
      refuse(
        `With ${name}, Claude Code keeps no session here that could take mail.`,
        'Leave it out. For an agent with no terminal, launch with --headless, then use `ask`.',
      );
    if (scope === 'unobservable')
      refuse(`${name} turns off the hooks or the transcript that mail depends on.`, 'Leave it out.');
    if (values.length === 0 && (value === 'required' || value === 'list'))
      refuse(`${name} has no value.`, 'Give it one, or leave it out.');
  }
}
