import { parseArgs as tokenize } from 'node:util';
import { HcomError } from '@hcom-grok/core';
import { ALIASES, FLAGS, OTHER_COMMANDS, SESSION_COMMANDS } from './flags.ts';

/** `name` is the long name, with no dashes. */
export interface Option {
  name: string;
  value?: string;
}

export interface Args {
  options: Option[];
  /** Flags from another version, each with the word that may be its value. */
  unknown: string[][];
  /** `resume` or `fork`. */
  command?: string;
  /** The prompt, after a session's id if there is a command. */
  operands: string[];
}

const TABLE = Object.fromEntries(
  Object.entries(FLAGS).map(([name, { short, takesValue }]) => [
    name,
    { type: takesValue ? ('string' as const) : ('boolean' as const), ...(short && { short }) },
  ]),
);

/** Reads a command line as Codex does, and refuses one that would start no agent on our app-server. */
export function parseArgs(words: readonly string[]): Args {
  const { tokens } = tokenize({ args: [...words], options: TABLE, strict: false, tokens: true });
  const args: Args = { options: [], unknown: [], operands: [] };
  let literal = false;
  // What the next bare word belongs to, if it is no operand.
  let open: 'image' | string[] | undefined;
  for (const token of tokens) {
    if (token.kind === 'option-terminator') {
      literal = true;
      open = undefined;
    } else if (token.kind === 'option') {
      const name = ALIASES[token.name] ?? token.name;
      if (Object.hasOwn(FLAGS, name)) {
        // Codex reads `-m=x` as `-m x`.
        const value =
          token.inlineValue && token.rawName.length === 2 ? token.value.replace(/^=/, '') : token.value;
        args.options.push(checked(name, value, token.inlineValue));
        open = name === 'image' && !token.inlineValue ? name : undefined;
      } else {
        const flag = [token.inlineValue ? `${token.rawName}=${token.value}` : token.rawName];
        args.unknown.push(flag);
        open = token.inlineValue ? undefined : flag;
      }
    } else if (open === 'image') args.options.push({ name: open, value: token.value });
    else if (open) {
      open.push(token.value);
      open = undefined;
    } else addOperand(args, token.value, literal);
  }
  return args;
}

function checked(name: string, value: string | undefined, attached: boolean | undefined): Option {
  const { refused, takesValue } = FLAGS[name] ?? {};
  if (refused) throw new HcomError('invalid', `--${name} cannot be used: ${refused}.`);
  if (takesValue && (value === undefined || (!attached && /^-./.test(value))))
    throw new HcomError('invalid', `--${name} has no value.`, { fix: 'Give it one.' });
  if (!takesValue && value !== undefined)
    throw new HcomError('invalid', `--${name} takes no value.`, { fix: 'Give it alone, or leave it out.' });
  return value === undefined ? { name } : { name, value };
}

function addOperand(args: Args, word: string, literal: boolean): void {
  const first = !literal && !args.command && args.operands.length === 0;
  if (first && OTHER_COMMANDS.has(word))
    throw new HcomError('invalid', `\`codex ${word}\` starts no agent that can take mail.`, {
      fix: 'Run it by itself.',
    });
  if (first && SESSION_COMMANDS.has(word)) args.command = word;
  else args.operands.push(word);
}

/** Values are attached and operands go behind `--`, so that no word can be read as another. */
export function formatArgs({ command, options, unknown, operands }: Args): string[] {
  return [
    ...(command ? [command] : []),
    ...unknown.flat(),
    ...options.map(({ name, value }) => (value === undefined ? `--${name}` : `--${name}=${value}`)),
    ...(operands.length > 0 ? ['--', ...operands] : []),
  ];
}

export const valuesOf = ({ options }: Args, name: string): string[] =>
  options.flatMap((option) => (option.name === name ? (option.value ?? []) : []));
