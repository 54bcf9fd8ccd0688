import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import type { Exit } from '../agent/session.ts';
import { HcomError, lastWords } from '../errors.ts';
import type { Env } from '../settings.ts';
import { endGroup, endWithCommands } from './groups.ts';
import type { Reaper } from './reaper.ts';
import { childProcess } from './require.ts';

export interface ProcessOptions {
  cwd: string;
  env: Env;
  reaper: Reaper;
}

export interface Child {
  readonly process: ChildProcessWithoutNullStreams;
  readonly exited: Promise<Exit>;
  /** The end of its stderr, on one line. */
  stderrTail(): string;
  stop(): Promise<void>;
}

/** Starts a helper in a session of its own, where no terminal can stop it. The reaper watches it. */
export function startChild(
  command: string,
  args: readonly string[],
  { cwd, env, reaper }: ProcessOptions,
): Child {
  const process = childProcess().spawn(command, args, {
    cwd,
    env: { ...env, ...reaper.env },
    detached: true,
  });
  const { pid } = process;
  const forget = pid === undefined ? undefined : reaper.watch({ group: pid });
  let stderr = '';
  let running = true;
  process.stderr.setEncoding('utf8').on('data', (chunk: string) => {
    stderr = (stderr + chunk).slice(-400);
  });
  // Writing to a dead child is reported by `exited`.
  process.stdin.on('error', () => {});
  const stderrTail = () => lastWords(stderr);
  const exited = new Promise<Exit>((done) => {
    process.on('error', (error) => done({ code: 127, reason: error.message }));
    process.on('exit', (code, signal) => {
      if (signal) return done({ code: 128, reason: `it was ended by ${signal}` });
      // Its last output may still be in the pipe, which a descendant can keep open. One more poll reads it.
      setImmediate(() => setImmediate(() => done({ code: code ?? 128, reason: stderrTail() })));
    });
  }).finally(async () => {
    running = false;
    if (pid !== undefined) await endGroup(pid);
    forget?.();
  });
  return {
    process,
    exited,
    stderrTail,
    async stop() {
      if (running && pid !== undefined) await endWithCommands(pid);
      await exited;
    },
  };
}

/** The program's path by the given PATH, which need not be this process's. */
export function findProgram(command: string, env: Env, fix: string): string {
  const folders = command.includes('/') ? ['.'] : (env.PATH ?? '').split(delimiter).filter(Boolean);
  const found = folders.map((folder) => resolve(folder, command)).find(isProgram);
  if (!found) throw new HcomError('launch', `Cannot find \`${command}\` on PATH.`, { fix });
  return found;
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Text as one word of a `sh` command. */
export const shellQuote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;
