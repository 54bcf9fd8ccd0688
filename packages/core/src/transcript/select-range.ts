import { HcomError } from '../errors.ts';
import type { TranscriptRange } from './exchange.ts';

/** The items that a range asks for, each with its number in the whole. A range may reach past the end. */
export function selectRange<T>(
  items: readonly T[],
  range: TranscriptRange = {},
): { number: number; item: T }[] {
  const { from = 1, to = items.length, last = items.length } = range;
  for (const [name, value, least] of [
    ['from', from, 1],
    ['to', to, 0],
    ['last', last, 0],
  ] as const) {
    if (!Number.isInteger(value) || value < least) {
      throw new HcomError('invalid', `A range cannot have ${name} ${value}.`, {
        fix: `Give a whole number from ${least} up.`,
      });
    }
  }
  const end = Math.min(to, items.length);
  const start = Math.max(from - 1, end - last);
  return items.slice(start, end).map((item, at) => ({ number: start + at + 1, item }));
}
