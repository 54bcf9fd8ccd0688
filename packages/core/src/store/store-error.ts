import { dirname } from 'node:path';
import { codeOf, HcomError, hasCode, messageOf } from '../errors.ts';
import { logError } from '../log.ts';
import { sqliteFix } from './sqlite/faults.ts';

const DISK_FULL = '53100';

/** SQLite's codes for a statement that is wrong, or whose data it refuses. */
const SQLITE_REFUSAL = /^SQLITE_(ERROR|CONSTRAINT|MISMATCH|TOOBIG|RANGE|MISUSE)/;
/** PostgreSQL's classes for the same. 42501 is a missing privilege, which can still be granted. */
const POSTGRES_REFUSAL = /^(?!42501)(0A|21|22|23|42|44|54|P0)[0-9A-Z]{3}$/;
/** The `pg` driver gives its own errors about a connection no code. */
const CONNECTION_TROUBLE = /connect|timeout|not queryable|SASL/i;
const BUGS = [TypeError, SyntaxError, RangeError, ReferenceError];

function canPass(cause: unknown): boolean {
  if (!(cause instanceof Error) || BUGS.some((bug) => cause instanceof bug)) return false;
  const code = codeOf(cause);
  if (!code) return CONNECTION_TROUBLE.test(cause.message);
  return !SQLITE_REFUSAL.test(code) && !POSTGRES_REFUSAL.test(code);
}

/**
 * Whether a failed `read` or `write` is worth repeating. It is if the store was unreachable, locked, full or
 * the like. It is not if the job itself can never succeed, because of its data or a bug.
 */
export const isOutage = (error: unknown): boolean =>
  hasCode(error, 'store') && (error.cause === undefined || canPass(error.cause));

function postgresFix(error: unknown): string {
  if (codeOf(error) === DISK_FULL) return "Free some room on the server's disk.";
  if (POSTGRES_REFUSAL.test(codeOf(error))) return 'Run `hcom-grok status`.';
  return 'Check that the server is up and within reach, and that the URL is right.';
}

/** `location` is a server's URL, or the path of the SQLite file. */
export function storeError(error: unknown, location: string): HcomError {
  if (error instanceof HcomError) return error;
  const fix = location.includes('://') ? postgresFix(error) : sqliteFix(error, dirname(location));
  // A connection that is refused at each of a host's addresses has no message.
  const cause = messageOf(error).split('\n')[0] || codeOf(error);
  return new HcomError('store', `Cannot use the store at ${location}: ${cause}.`, { fix, cause: error });
}

/** Logs a row that is being skipped. It names the row and quotes none of it, since it may hold private text. */
export const logMalformed = (table: string, id: number): undefined =>
  logError(`reading ${table}`)(new HcomError('store', `Row ${id} is malformed, and was skipped.`));
