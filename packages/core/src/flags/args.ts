import { type Flag, type FlagTable, findFlag } from './table.ts';

/** One flag on a command line. */
export interface Option {
  /** The long name, whichever alias was written. For an unknown flag it is the spelling that was written. */
  readonly name: string;
  /** Undefined for a flag that is not in the table, which may come from another version of the tool. */
  readonly flag?: Flag;
  readonly values: readonly string[];
  /** How it was written, except that a cluster such as `-cw` is split up. */
  readonly words: readonly string[];
}

/** A parsed command line. */
export interface Args {
  readonly subcommand?: string;
  readonly options: readonly Option[];
  /** The words that belong to no flag: the first prompt, or what the subcommand takes. */
  readonly operands: readonly string[];
}

const isOption = (word: string) => word.startsWith('-') && word !== '-';

/** Reads a command line as the tool does. It never throws; `mergeArgs` refuses what is malformed. */
export function parseArgs(table: FlagTable, words: readonly string[]): Args {
  const rest = [...words];
  const options: Option[] = [];
  const operands: string[] = [];
  let subcommand: string | undefined;
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') operands.push(...rest.splice(0));
    else if (isOption(word))
      for (const single of splitCluster(table, word)) options.push(readOption(table, single, rest));
    else if (!subcommand && operands.length === 0 && Object.hasOwn(table.subcommands ?? {}, word))
      subcommand = word;
    else operands.push(word);
  }
  return { subcommand, options, operands };
}

/** Splits `-cmlab` into `-c` and `-mlab`. A word with a letter that is not in the table stays whole. */
function splitCluster(table: FlagTable, word: string): string[] {
  if (word.startsWith('--')) return [word];
  const singles: string[] = [];
  for (let at = 1; at < word.length; at++) {
    const flag = findFlag(table, `-${word[at]}`);
    if (!flag) return [word];
    if (flag.value !== 'none') return [...singles, `-${word.slice(at)}`];
    singles.push(`-${word[at]}`);
  }
  return singles;
}

/** Removes the option's values from the front of `rest`, if that is where they are. */
function readOption(table: FlagTable, word: string, rest: string[]): Option {
  const short = word.slice(0, 2);
  const takesRest = (findFlag(table, short)?.value ?? 'none') !== 'none';
  const spelling = takesRest ? short : word.replace(/=.*/s, '');
  const flag = findFlag(table, spelling);
  const name = flag?.name ?? spelling;
  const attached = word.slice(spelling.length);
  if (attached) return { name, flag, values: [attached.replace(/^=/, '')], words: [word] };

  // The word after an unknown flag may be its value, so the two stay together.
  const arity = flag?.value ?? 'optional';
  const values = table.dashValues && (arity === 'required' || arity === 'list') ? rest.splice(0, 1) : [];
  const most = { none: 0, required: 1, optional: 1, list: Infinity }[arity];
  while (values.length < most && rest[0] !== undefined && !isOption(rest[0]))
    values.push(...rest.splice(0, 1));
  return { name, flag, values, words: [word, ...values] };
}

/** The words for the tool. Operands go last, behind `--`, where no flag can take one for its value. */
export function formatArgs(table: FlagTable, { subcommand, options, operands }: Args): string[] {
  const wordsOf = ({ name, flag, values, words }: Option) => {
    if (!table.attachValues || !flag) return words;
    return values.length === 0 ? [name] : values.map((value) => `${name}=${value}`);
  };
  return [
    ...(subcommand ? [subcommand] : []),
    ...options.flatMap(wordsOf),
    ...(operands.length > 0 ? ['--', ...operands] : []),
  ];
}

/** Every value of the flag with this long name, in order. */
export const flagValues = ({ options }: Args, name: string): string[] =>
  options.flatMap((option) => (option.name === name ? option.values : []));

/** The last value of the flag with this long name. */
export const flagValue = (args: Args, name: string): string | undefined => flagValues(args, name).at(-1);

export const hasFlag = ({ options }: Args, name: string): boolean =>
  options.some((option) => option.name === name);
