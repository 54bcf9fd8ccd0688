import type Database from 'better-sqlite3';
import { HcomError, messageOf } from '../../errors.ts';
import { requireLazily } from '../../process/require.ts';

/** better-sqlite3 13 ships its binaries, but crashes Node 20. Node 20 uses version 12, which is compiled at install. */
const PREBUILT = Number.parseInt(process.versions.node, 10) >= 22;

let loaded: typeof Database | undefined;

export function loadSqlite(): typeof Database {
  try {
    if (loaded) return loaded;
    const Sqlite: typeof Database = requireLazily(PREBUILT ? 'better-sqlite3' : 'better-sqlite3-node20');
    // The addon loads when the first database opens. Opening one here keeps a failure to load from being
    // reported as a fault of the store.
    new Sqlite(':memory:').close();
    loaded = Sqlite;
    return Sqlite;
  } catch (error) {
    const cause = error instanceof HcomError ? error.cause : error;
    const reason = messageOf(cause)
      .split('\n')[0]
      ?.replace(/\.( Tried:)?$/, '');
    throw new HcomError(
      'config',
      `Cannot load the addon better-sqlite3 on Node ${process.versions.node}: ${reason}.`,
      {
        fix: PREBUILT
          ? 'Install hcom-grok again on this machine. It has binaries for Linux and macOS, on x64 and arm64.'
          : 'Use Node 22 or later, which needs no build. Or remove hcom-grok, and install it on this Node with a C++ compiler and with install scripts allowed.',
        cause,
      },
    );
  }
}
