import { randomInt } from 'node:crypto';
import { distance } from 'fastest-levenshtein';
import { HcomError } from '../errors.ts';

/** The sender outside any agent. It always has an inbox. */
export const USER = 'user';
/** The sender of the bus's own notices. */
export const SYSTEM = 'hcom';
export const EVERYONE = 'all';

/** A name or tag as stored: the `@` and the letter case that people type make no difference. */
export const foldName = (typed: string): string => String(typed).trim().replace(/^@/, '').toLowerCase();

export function parseName(typed: string, kind: 'name' | 'tag' = 'name'): string {
  const name = foldName(typed);
  if (!/^[a-z0-9][a-z0-9_-]{0,39}$/.test(name))
    throw new HcomError('invalid', `${JSON.stringify(typed)} is not a valid ${kind}.`, {
      fix: 'Use up to 40 letters, digits, - and _, starting with a letter or digit.',
    });
  if (name === SYSTEM || name === EVERYONE)
    throw new HcomError('invalid', `"${name}" is reserved.`, { fix: `Choose another ${kind}.` });
  return name;
}

export function unknownName(name: string, known: readonly string[]): HcomError {
  const typed = name.slice(0, 60);
  const [nearest] = known.toSorted((a, b) => distance(typed, a) - distance(typed, b));
  const close = nearest !== undefined && distance(typed, nearest) <= Math.max(2, typed.length / 2);
  const fix = close ? `Did you mean "${nearest}"?` : 'See `hcom-grok list --all`.';
  return new HcomError('not-found', `Nobody is named ${JSON.stringify(typed)}.`, { fix });
}

/** A name that is easy to say and type, such as `luna`. */
export function inventName(taken: ReadonlySet<string>): string {
  const pick = (letters: string) => letters.charAt(randomInt(letters.length));
  const syllable = () => pick('bdfklmnrstvz') + pick('aeiou');
  let name = syllable() + syllable();
  while (taken.has(name)) name += syllable();
  return name;
}
