import type { Socket } from 'node:net';
import { logError } from '../log.ts';
import { randomToken } from '../mail/token.ts';
import { DETACHED_MARK, REAPER_MARK } from './marks.ts';
import { childProcess } from './require.ts';

export type CleanupTarget =
  /** A process group, by its leader's pid. */
  { group: number } | { folder: string };

export interface Reaper {
  /** Add this to a watched process's environment, so that what it starts can be recognised. */
  readonly env?: Record<string, string>;
  /** Cleans this up if the host dies. Call the returned function once it no longer needs cleaning up. */
  watch(target: CleanupTarget): () => void;
}

/**
 * Each line from the host lists all that is watched, and replaces the line before. When the input ends with
 * something still listed, the shell becomes the cleanup program. A line that the host did not finish is ignored.
 */
const WAIT_THEN_REAP = `last='[]'; while IFS= read -r line; do last=$line; done; [ "$last" = '[]' ] || exec "$@" "$last"`;

/**
 * A host that gets SIGKILL cannot clean up, so another process does that when the pipe between them closes.
 * That process runs only while there is something to watch, and waits as a shell, because a waiting Node would
 * cost over 10 MB. It holds the host's lifeline, so that nobody resumes an agent whose old process is still
 * writing to the session.
 */
export function createReaper(script: string, lifeline: () => number | undefined): Reaper {
  const watched = new Set<CleanupTarget>();
  const mark = randomToken();
  let pipe: Socket | undefined;

  const start = () => {
    const args = ['-c', WAIT_THEN_REAP, 'hcom-grok-reaper', process.execPath, script, mark];
    const child = childProcess().spawn('/bin/sh', args, {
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
    env: { [REAPER_MARK]: mark, [DETACHED_MARK]: '' },
    watch(target) {
      watched.add(target);
      report();
      return () => void (watched.delete(target) && report());
    },
  };
}
