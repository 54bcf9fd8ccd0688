import { closeSync, constants, openSync, renameSync, writeSync } from 'node:fs';
import type { Socket } from 'node:net';
import { promisify } from 'node:util';
import { codeOf, lastWords } from '../errors.ts';
import { onLines } from './lines.ts';
import { childProcess, requireLazily } from './require.ts';

export interface Fifo {
  socket: Socket;
  fd: number;
}

/** The code of the error for a named pipe that could not be made. Its message has the system's reason. */
export const NO_FIFO = 'ENOFIFO';

/** Makes a named pipe and reads its lines until the returned socket is destroyed. */
export async function listenOnFifo(path: string, onLine: (line: string) => void): Promise<Fifo> {
  const net: typeof import('node:net') = requireLazily('node:net');
  // The pipe gets its final name only once it has a reader, so nobody mistakes it for a dead one.
  const draft = `${path}.new`;
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
  await promisify(childProcess().execFile)('mkfifo', ['-m', '600', draft], { env }).catch((cause) => {
    throw Object.assign(new Error(lastWords(cause.stderr || cause.message), { cause }), { code: NO_FIFO });
  });
  // Holding the write end too keeps the pipe from ending after each writer.
  const fd = openSync(draft, constants.O_RDWR | constants.O_NONBLOCK);
  const socket = new net.Socket({ fd, writable: false });
  renameSync(draft, path);
  onLines(socket, onLine);
  return { socket, fd };
}

/** Writes without ever blocking or throwing. `unheard` means that nobody holds the pipe open. */
export function writeToFifo(path: string, lines: readonly string[]): 'written' | 'unheard' | 'refused' {
  let pipe: number | undefined;
  try {
    pipe = openSync(path, constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    for (const line of lines) writeSync(pipe, `${line}\n`);
    return 'written';
  } catch (error) {
    return ['ENXIO', 'ENOENT', 'EPIPE'].includes(codeOf(error)) ? 'unheard' : 'refused';
  } finally {
    if (pipe !== undefined) closeSync(pipe);
  }
}
