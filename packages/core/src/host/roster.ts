import { existsSync, mkdirSync, readdirSync, rm, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { randomToken } from '../mail/token.ts';
import { listenOnFifo, writeToFifo } from '../process/fifo.ts';
import type { Settings } from '../settings.ts';
import { PATIENCE_MS, silentHost } from './commands.ts';

// Each agent on this machine has a named pipe outside the store, so that it can be found and ended whatever
// became of the store. Any line that is written to the pipe ends the agent.

export interface RosterEntry {
  name: string;
  tag: string | null;
  pipe: string;
}

const folderOf = ({ privateDir }: Settings) => join(privateDir, 'running');

/** Lists an agent until the returned function is called, or this process ends. */
export async function enrol(
  settings: Settings,
  { name, tag }: { name: string; tag?: string },
  stop: () => void,
): Promise<() => void> {
  mkdirSync(folderOf(settings), { recursive: true, mode: 0o700 });
  const pipe = join(folderOf(settings), [name, tag, randomToken()].join('.'));
  const { socket } = await listenOnFifo(pipe, stop);
  socket.unref();
  return () => {
    socket.destroy();
    rmSync(pipe, { force: true });
  };
}

/** The agents that run on this machine, or those of one name. */
export function runningHere(settings: Settings, only?: string): RosterEntry[] {
  const folder = folderOf(settings);
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap((file) => {
    const [name = '', tag, , unfinished] = file.split('.');
    const pipe = join(folder, file);
    if (unfinished || name !== (only ?? name)) return [];
    const state = writeToFifo(pipe, []);
    // A host that was killed leaves its pipes behind. A sandbox may forbid their removal, which does no harm.
    if (state === 'unheard') rm(pipe, { force: true }, () => {});
    return state === 'written' ? { name, tag: tag || null, pipe } : [];
  });
}

/** Resolves once the agent has ended. */
export async function stopHere({ name, pipe }: RosterEntry): Promise<void> {
  writeToFifo(pipe, ['stop']);
  for (const deadline = Date.now() + PATIENCE_MS; writeToFifo(pipe, []) !== 'unheard'; await sleep(10))
    if (Date.now() > deadline) throw silentHost(name);
}
