import { HcomError } from '@hcom-grok/core';
import { findFlag, SUBCOMMANDS } from './flags.ts';
import type { Arg } from './parse-args.ts';

/** Throws if these arguments would start anything but a session that stays open for mail. */
export function refuseOneShot(args: readonly Arg[]): void {
  for (const arg of args) {
    const [word = ''] = arg.words;
    if (arg.kind === 'unknown' && SUBCOMMANDS.has(word))
      refuse(
        `\`${word}\` is a Grok subcommand, which opens no session that could take mail.`,
        `Run \`grok ${word}\` yourself, or use --headless for an agent with no terminal.`,
      );
    if (arg.kind !== 'flag') continue;
    const written = word.startsWith('--') ? word.replace(/=.*/s, '') : `${word.slice(0, 2)} (${arg.name})`;
    const scope = findFlag(arg.name)?.scope;
    if (scope === 'one-shot')
      refuse(
        `${written} makes Grok exit after one turn, so it could never take mail.`,
        'Launch with --headless, then use `ask`.',
      );
    if (scope === 'info')
      refuse(
        `${written} makes Grok print and exit, so it could never take mail.`,
        `Run \`grok ${arg.name}\` yourself.`,
      );
  }
}

function refuse(problem: string, fix: string): never {
  throw new HcomError('invalid', problem, { fix });
}
