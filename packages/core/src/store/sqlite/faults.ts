import { statfsSync, statSync } from 'node:fs';
import { codeOf, HcomError, messageOf } from '../../errors.ts';
import { NO_FIFO } from '../../process/fifo.ts';

/** By Linux's `statfs` type. Neither SQLite's shared memory nor a named pipe works across machines. */
const NETWORK_FILE_SYSTEMS: Record<number, string> = {
  26985: 'NFS',
  20859: 'SMB',
  4283649346: 'SMB',
  4266872130: 'SMB',
  1397113167: 'AFS',
  12805120: 'Ceph',
  198183888: 'Lustre',
};
const LEAST_FREE_BYTES = 64 * 1024;

const USE_LOCAL_DISK =
  'Set HCOM_GROK_DIR to a folder on a local disk (in WSL, one outside /mnt), and move any store there. Or set HCOM_GROK_URL to a PostgreSQL database.';
const FREE_ROOM = 'Its disk is full. Free some room on it.';

/** An error gets the first fix whose pattern matches its code and message. */
const FIXES: [RegExp, string][] = [
  [/^(ENOSPC|EDQUOT|SQLITE_FULL)/, FREE_ROOM],
  [/^(ENOTDIR|EEXIST)/, 'A file is in the way of its folder. Set HCOM_GROK_DIR to another.'],
  [
    /^(ENOENT|SQLITE_READONLY_DBMOVED)|No such file/,
    'Its folder was deleted or moved. Start this program again.',
  ],
  [
    /^(SQLITE_CORRUPT|SQLITE_NOTADB|SQLITE_IOERR_SHORT_READ)/,
    'The file is damaged. Run `hcom-grok kill all`, then restore it, or move its folder away to start an empty store.',
  ],
  [
    /^(EACCES|EPERM|EROFS|SQLITE_(READONLY|PERM|CANTOPEN))|Permission denied|Read-only/,
    'Check that it is writable.',
  ],
  [/^SQLITE_BUSY/, 'Another process holds its lock. Continue or end any hcom-grok that is suspended.'],
  [
    new RegExp(`^(${NO_FIFO}|ENOTSUP|SQLITE_(PROTOCOL|IOERR_(SHM|LOCK)))`),
    `Its file system lacks the locks or the named pipes that the store needs. ${USE_LOCAL_DISK}`,
  ],
  [/^SQLITE_IOERR/, 'Check that its disk has room, and that no quota or limit on file size applies.'],
];

export function sqliteFix(error: unknown, folder: string): string {
  const text = `${codeOf(error)} ${messageOf(error)}`;
  // SQLite reports a full disk under several codes.
  if (/^(SQLITE_(IOERR|CANTOPEN)|ENOFIFO)/.test(text) && isFull(folder)) return FREE_ROOM;
  return FIXES.find(([pattern]) => pattern.test(text))?.[1] ?? 'Run `hcom-grok status`.';
}

function isFull(folder: string): boolean {
  if (!statSync(folder, { throwIfNoEntry: false })) return false;
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize < LEAST_FREE_BYTES;
}

export function requireLocalDisk(folder: string): void {
  const kind = NETWORK_FILE_SYSTEMS[statfsSync(folder).type >>> 0];
  if (kind)
    throw new HcomError(
      'store',
      `${folder} is on ${kind}, a network file system, where the store would be corrupted.`,
      { fix: USE_LOCAL_DISK },
    );
}

/** Returns a check that the file is still the one that was opened. SQLite would go on writing to a deleted one. */
export function sameFileCheck(file: string): () => void {
  const inode = () => statSync(file, { throwIfNoEntry: false })?.ino;
  const opened = inode();
  return () => {
    if (inode() !== opened)
      throw new HcomError(
        'store',
        `The store at ${file} was deleted or replaced while this process used it.`,
        {
          fix: 'Run `hcom-grok kill all`, and start again.',
        },
      );
  };
}
