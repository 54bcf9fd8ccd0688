import * as v from 'valibot';
import { type ErrorCode, HcomError, messageOf } from '../errors.ts';

/** A result or an error, as it crosses from one process to another. */
export const Outcome = v.union([
  v.object({
    // A newer host may have codes that this version does not.
    code: v.custom<ErrorCode>((code) => typeof code === 'string'),
    message: v.string(),
    fix: v.optional(v.string()),
  }),
  v.object({ value: v.optional(v.unknown()) }),
]);
export type Outcome = v.InferOutput<typeof Outcome>;

export const failureOf = (error: unknown): Outcome =>
  error instanceof HcomError
    ? { code: error.code, message: error.problem, fix: error.fix }
    : { code: 'launch', message: messageOf(error) };

export const outcomeOf = (work: Promise<unknown>): Promise<Outcome> =>
  work.then((value) => ({ value }), failureOf);

export const errorOf = ({ code, message, fix }: Extract<Outcome, { code: unknown }>): HcomError =>
  new HcomError(code, message, { fix });

export function unwrap(outcome: Outcome): unknown {
  if ('code' in outcome) throw errorOf(outcome);
  return outcome.value;
}
