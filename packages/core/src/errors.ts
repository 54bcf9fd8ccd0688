export type ErrorCode =
  /** An argument is malformed, or not allowed here. */
  | 'invalid'
  | 'not-found'
  /** A name or key is taken, or the member is in the wrong state for the call. */
  | 'conflict'
  /** An agent tried what only a person or a program may do. */
  | 'forbidden'
  | 'store'
  | 'launch'
  | 'config'
  /** The agent is not running. */
  | 'stopped'
  /** A request ended with no usable reply. */
  | 'unanswered'
  | 'parked'
  | 'timeout'
  | 'closed';

export interface HcomErrorOptions extends ErrorOptions {
  fix?: string;
}

const BRAND = Symbol.for('hcom-grok.error');

/** Every failure of this library. The message is one line: the problem, then the fix. */
export class HcomError extends Error {
  override readonly name = 'HcomError';
  readonly code: ErrorCode;
  /** What went wrong. */
  readonly problem: string;
  /** What to do about it, where that is known. */
  readonly fix: string | undefined;

  constructor(code: ErrorCode, problem: string, { fix, ...options }: HcomErrorOptions = {}) {
    super(fix ? `${problem} ${fix}` : problem, options);
    this.code = code;
    this.problem = problem;
    this.fix = fix;
    Object.defineProperty(this, BRAND, { value: true });
  }

  /** The CLI bundles its own copy of this class, and must still recognise the errors of a user's module. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: a subclass inherits this method, and must match only itself
    if (this !== HcomError) return Function.prototype[Symbol.hasInstance].call(this, value);
    return value instanceof Error && BRAND in value;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The `code` of a system or driver error, such as `ENOENT`. */
export const codeOf = (error: unknown): string =>
  error instanceof Error && 'code' in error ? String(error.code) : '';

export const hasCode = (error: unknown, ...codes: ErrorCode[]): error is HcomError =>
  error instanceof HcomError && codes.includes(error.code);

/** The end of what a program printed, on one line, to quote in an error. */
export const lastWords = (output: string): string => output.replace(/\s+/g, ' ').trim().slice(-400);
