import type { Socket } from 'node:net';
import { logError } from '../log.ts';
import { randomToken } from '../mail/token.ts';
import { APART_MARK, REAPER_MARK } from './marks.ts';
import { childProcess } from './require.ts';

export type Remains =
  /** A process group, by its leader's pid. */
  { group: number } | { folder: string };

export interface Reaper {
  /** Add this to a watched process's environment, so that what it starts can be recognised. */
  readonly env?: Record<string, string>;
  /** Cleans this up if the host dies. Call the result once it is gone. */
  watch(remains: Remains): () => void;
}

/**
 * A host that gets SIGKILL can clean up nothing, so a small process does it when the pipe between them
 * closes. It runs only while there is something to watch. It holds the host's lifeline, so that nobody resumes
 * an agent whose old process is still writing to the session.
 */
export function createReaper(script: string, lifeline: () => number | undefined): Reaper {
  const watched = new Set<Remains>();
  const mark = randomToken();
  let pipe: Socket | undefined;

  const start = () => {
    const child = childProcess().spawn(process.execPath, ['--jitless', script, mark], {
      cwd: '/',
      env: { PATH: process.env.PATH },
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore', lifeline() ?? 'ignore'],
    });
    child.on('error', logError('starting the reaper')).unref();
    return (child.stdin as Socket).on('error', logError('writing to the reaper')).unref();
  };
  const report = () => {
    pipe ??= start();
    pipe.write(`${JSON.stringify([...watched])}\n`);
    if (watched.size > 0) return;
    pipe.end();
    pipe = undefined;
  };
  return {
    env: { [REAPER_MARK]: mark, [APART_MARK]: '' },
    watch(remains) {
      watched.add(remains);
      report();
      return () => void (watched.delete(remains) && report());
    },
  };
}
