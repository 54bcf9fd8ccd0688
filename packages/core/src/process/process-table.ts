import { readdirSync, readFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { logError } from '../log.ts';
import { childProcess } from './require.ts';

/**
 * Reads the system's process table. It gives nothing for a process that has ended or belongs to another user.
 */
export interface ProcessTable {
  /** A function that gives a process's children. */
  children(): Promise<(pid: number) => number[]>;
  /** Those of these processes whose environment has this `NAME=value`. */
  having(variable: string, pids: readonly number[]): Promise<Set<number>>;
  youngerThan(seconds: number): Promise<number[]>;
}

const TICKS_A_SECOND = 100;
const numbersIn = (text: string) => text.match(/\d+/g)?.map(Number) ?? [];

function fromProc<T>(read: () => T, gone: T): T {
  try {
    return read();
  } catch {
    return gone;
  }
}
const readProc = (path: string) => fromProc(() => readFileSync(`/proc/${path}`, 'latin1'), '');
const listProc = (path: string) => fromProc(() => readdirSync(`/proc/${path}`), []);

const procfs: ProcessTable = {
  children: async () => (pid) =>
    listProc(`${pid}/task`).flatMap((task) => numbersIn(readProc(`${pid}/task/${task}/children`))),
  having: async (variable, pids) =>
    new Set(pids.filter((pid) => readProc(`${pid}/environ`).split('\0').includes(variable))),
  async youngerThan(seconds) {
    const since = (uptime() - seconds) * TICKS_A_SECOND;
    const started = (pid: string) => Number(readProc(`${pid}/stat`).replace(/.*\) /s, '').split(' ')[19]);
    return listProc('')
      .filter((pid) => /^\d+$/.test(pid) && started(pid) > since)
      .map(Number);
  },
};

/** The words of each row. These options mean the same to the `ps` of macOS and of Linux. */
function runPs(...args: string[]): Promise<string[][]> {
  return new Promise((resolve) => {
    childProcess().execFile('/bin/ps', args, { maxBuffer: Infinity }, (error, stdout) => {
      // It exits with 1 when none of the processes exists.
      if (error && error.code !== 1) logError('listing processes')(error);
      resolve(stdout.split('\n').map((row) => row.trim().split(/\s+/)));
    });
  });
}

const ps: ProcessTable = {
  async children() {
    const rows = await runPs('-A', '-o', 'pid=', '-o', 'ppid=');
    return (pid) => rows.flatMap(([child, parent]) => (Number(parent) === pid ? Number(child) : []));
  },
  async having(variable, pids) {
    const rows = pids.length > 0 ? await runPs('eww', '-o', 'pid=', '-o', 'command=', '-p', pids.join()) : [];
    return new Set(rows.flatMap((row) => (row.includes(variable) ? Number(row[0]) : [])));
  },
  async youngerThan(seconds) {
    const rows = await runPs('-A', '-o', 'pid=', '-o', 'etime=');
    // An age is [[days-]hours:]minutes:seconds, and only recently started processes matter.
    return rows.flatMap(([pid, age = '']) => {
      const [, minutes, rest] = /^(\d+):(\d+)$/.exec(age) ?? [];
      return Number(minutes) * 60 + Number(rest) <= seconds ? Number(pid) : [];
    });
  },
};

/** Linux uses `/proc`, because reading it starts no process and `ps` may not be installed. */
export const processTable = (): ProcessTable => (process.platform === 'linux' ? procfs : ps);
