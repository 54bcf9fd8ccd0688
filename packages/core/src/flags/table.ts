/** How long a flag matters, which decides what a resume or a fork does with it. */
export type FlagLifetime =
  /** It describes the agent, so every later launch gets it again. */
  | 'agent'
  /** It applies to one launch, and a resume does not repeat it. */
  | 'launch'
  /** It chooses the session or its folder. A resume has already chosen those, so it refuses the flag. */
  | 'session';

/** What happens when a flag is in both the older and the newer arguments. */
export type FlagMerge =
  /** The newer one replaces the older one. */
  | 'replace'
  /** Both are kept, as deny rules must be. */
  | 'add'
  /** It adds to the config's arguments, but replaces the saved ones on a resume. */
  | 'add-to-defaults'
  /** The tool takes the flag only once, so both comma-separated lists become one. */
  | 'union'
  /** It replaces the config's value, but a resume may not change the saved one. */
  | 'fixed';

export interface Refusal {
  /** The rest of a sentence that begins with the flag or subcommand, with no full stop. */
  readonly reason: string;
  readonly fix: string;
}

export interface Flag {
  /** The long name, with its dashes. */
  readonly name: string;
  readonly aliases?: readonly string[];
  /** `list` takes every word up to the next flag. */
  readonly value: 'none' | 'required' | 'optional' | 'list';
  /** The default is `agent`. */
  readonly lifetime?: FlagLifetime;
  /** The default is `replace`. */
  readonly merge?: FlagMerge;
  /** Names for the settings that it changes. It replaces any older flag that changes one of them. */
  readonly sets?: readonly string[] | ((value: string) => readonly string[]);
  /** Why no agent can be launched with it. */
  readonly refused?: Refusal;
}

/** A tool's command line, as data. Core parses, checks and merges arguments by it. */
export interface FlagTable {
  readonly flags: readonly Flag[];
  /** A subcommand either chooses a saved session, as a `session` flag does, or is refused. */
  readonly subcommands?: Readonly<Record<string, 'session' | Refusal>>;
  /** How a flag that is not in the table merges. The default is `replace`. */
  readonly unknown?: FlagMerge;
  /** The tool takes the word after a flag as its required value even if that word starts with a dash. */
  readonly dashValues?: boolean;
  /** Known flags are written as `--name=value`. By default they stay as the user wrote them. */
  readonly attachValues?: boolean;
}

/** Makes rows that share their properties. Spaces separate the flags, and commas put aliases after a long name. */
export const flagRows = (spellings: string, shared: Omit<Flag, 'name' | 'aliases'>): Flag[] =>
  spellings
    .trim()
    .split(/\s+/)
    .map((entry) => {
      const [name = entry, ...aliases] = entry.split(',');
      return { name, aliases, ...shared };
    });

/** Makes the entries of `subcommands` for names that are separated by spaces. */
export const refusedSubcommands = (names: string, why: (name: string) => Refusal): Record<string, Refusal> =>
  Object.fromEntries(
    names
      .trim()
      .split(/\s+/)
      .map((name) => [name, why(name)]),
  );

/** The flag that has this long name or alias. */
export const findFlag = ({ flags }: FlagTable, spelling: string): Flag | undefined =>
  flags.find(({ name, aliases }) => name === spelling || aliases?.includes(spelling));
