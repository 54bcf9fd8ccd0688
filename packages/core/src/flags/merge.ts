import { type Args, flagValues, formatArgs, type Option, parseArgs } from './args.ts';
import { refuseOnResume, refuseUnusable } from './refusals.ts';
import type { FlagMerge, FlagTable } from './table.ts';

/** What the older arguments of a merge are. */
export type OlderArgs =
  /** The config's arguments, under those of a new agent. */
  | 'defaults'
  /** The config's arguments, under those of a resume or a fork. */
  | 'defaults-on-resume'
  /** The arguments of the agent's last launch, under the new ones of a resume or a fork. */
  | 'saved';

/**
 * Returns what still applies of `older`, followed by `newer`. It is pure, and throws if the table refuses an
 * argument. A resume keeps only the older flags whose lifetime is `agent`, and never the older prompt.
 */
export function mergeArgs(
  table: FlagTable | undefined,
  older: readonly string[],
  newer: readonly string[],
  kind: OlderArgs = 'saved',
): string[] {
  // Any word of an unknown program may be a restriction, so only an exact repeat of the saved ones is dropped.
  if (!table)
    return kind === 'saved' && older.join('\0') === newer.join('\0') ? [...older] : [...older, ...newer];

  const [all, next] = [parseArgs(table, older), parseArgs(table, newer)];
  for (const args of [all, next]) refuseUnusable(table, args);
  if (kind === 'saved') refuseOnResume(all, next);
  const before = kind === 'defaults' ? all : lasting(all);

  const adds = (merge: FlagMerge | undefined) =>
    merge === 'add' || (merge === 'add-to-defaults' && kind !== 'saved');
  const isReplaced = (old: Option) =>
    adds(old.flag ? old.flag.merge : table.unknown)
      ? next.options.some((option) => repeats(option, old))
      : next.options.some((option) =>
          subjectsOf(option).some((subject) => subjectsOf(old).includes(subject)),
        );
  return formatArgs(table, {
    ...(next.subcommand || next.operands.length > 0 ? next : before),
    options: [
      ...before.options.filter((old) => !isReplaced(old)),
      ...next.options.map((option) => (option.flag?.merge === 'union' ? united(before, option) : option)),
    ],
  });
}

const lasting = ({ options }: Args): Args => ({
  options: options.filter(({ flag }) => (flag?.lifetime ?? 'agent') === 'agent'),
  operands: [],
});

const repeats = (option: Option, old: Option) =>
  option.name === old.name && old.values.every((value) => option.values.includes(value));

function subjectsOf({ name, flag, values: [value = ''] }: Option): readonly string[] {
  const sets = flag?.sets ?? [name];
  return typeof sets === 'function' ? sets(value) : sets;
}

function united(before: Args, option: Option): Option {
  const { name } = option;
  const older = flagValues(before, name);
  if (older.length === 0) return option;
  const items = [...older, ...option.values].flatMap((list) => list.split(',')).filter(Boolean);
  const value = [...new Set(items)].join(',');
  return { ...option, values: [value], words: value.startsWith('-') ? [`${name}=${value}`] : [name, value] };
}
