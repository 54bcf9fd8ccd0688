import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { HcomError } from '../errors.ts';
import { logError } from '../log.ts';
import { randomToken } from '../mail/token.ts';
import { apart } from '../process/marks.ts';
import { childProcess } from '../process/require.ts';
import { readText, writeAtomically } from '../util/files.ts';
import { unwrap } from './commands.ts';
import type { Order } from './detached-host.ts';

// Without a target, tmux acts on the window that is in front.
const TMUX = [
  'tmux split-window -d -t "$TMUX_PANE" -- "$@" 2>/dev/null && tmux select-layout -t "$TMUX_PANE" tiled',
  `tmux new-window -d -a -t "$(tmux display-message -p -t "$TMUX_PANE" '#{window_id}')" -- "$@"`,
].join(' || ');
const PATIENCE_MS = 60_000;

export const resultFileOf = (orderFile: string): string => `${orderFile}.result`;

/** Opens a pane or window that hosts the agent. The order goes in a private file, as it holds the environment. */
export async function launchInWindow(
  command: string,
  order: Order,
  signal: AbortSignal | undefined,
): Promise<void> {
  const { privateDir, programs, env } = order.settings;
  const file = join(privateDir, 'orders', `${randomToken()}.json`);
  writeAtomically(file, JSON.stringify(order));
  const script = command === 'tmux' ? TMUX : `exec ${command} "$@"`;
  const opener = childProcess().spawn(
    '/bin/sh',
    ['-c', script, 'sh', process.execPath, programs.host, file],
    {
      cwd: order.plan.cwd,
      env: apart(env),
      detached: true,
      stdio: 'ignore',
    },
  );
  opener.on('error', logError('opening a window')).unref();
  try {
    // Some openers return at once, and others stay for the window's life.
    for (
      const deadline = Date.now() + PATIENCE_MS;
      !opener.exitCode && Date.now() < deadline;
      await sleep(25, undefined, { signal })
    ) {
      const result = readText(resultFileOf(file));
      if (result) return void unwrap(JSON.parse(result));
    }
    const what = opener.exitCode
      ? `failed with exit code ${opener.exitCode}`
      : 'did not start the agent within a minute';
    throw new HcomError('launch', `The terminal command \`${command}\` ${what}.`, {
      fix: 'Check it, or launch with --headless.',
    });
  } finally {
    for (const spent of [file, resultFileOf(file)]) rmSync(spent, { force: true });
  }
}
