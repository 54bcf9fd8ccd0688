import { dirname } from 'node:path';
import { codeOf, HcomError, messageOf } from '../errors.ts';
import { sqliteFix } from './sqlite/faults.ts';

const DISK_FULL = '53100';

const postgresFix = (error: unknown) =>
  codeOf(error) === DISK_FULL
    ? "Free some room on the server's disk."
    : 'Check that the server is up and within reach, and that the URL is right.';

/** `location` is a server's URL, or the path of the SQLite file. */
export function storeError(error: unknown, location: string): HcomError {
  if (error instanceof HcomError) return error;
  const fix = location.includes('://') ? postgresFix(error) : sqliteFix(error, dirname(location));
  // A connection that is refused at each of a host's addresses has no message.
  const cause = messageOf(error).split('\n')[0] || codeOf(error);
  return new HcomError('store', `Cannot use the store at ${location}: ${cause}.`, { fix, cause: error });
}
