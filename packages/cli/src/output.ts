import { writeSync } from 'node:fs';
import { printable } from 'hcom-grok';

/** The reader has closed the pipe, as `head` does, so there is nobody to report an error to. */
export class OutputClosed extends Error {}

/** Writes to the descriptor itself: it starts faster than a stream, and a failed write is known at once. */
function write(descriptor: number, text: string): void {
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(descriptor, bytes, written);
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (code === 'EPIPE') throw new OutputClosed();
      if (code !== 'EAGAIN') throw new Error(`Cannot write the output: ${message}. Send it somewhere else.`);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
}

/** For text that must not change by a byte, and that holds no control characters. */
export const printExactly = (text: string): void => write(1, `${text}\n`);

export const print = (text: string): void => printExactly(printable(text));

export function printLines(lines: readonly string[]): void {
  if (lines.length > 0) print(lines.join('\n'));
}

/** JSON escapes only the C0 controls. `printable` escapes the others as JSON would, so the value is unchanged. */
export const printJson = (value: unknown): void => print(JSON.stringify(value));

export const oneLine = (text: string): string => printable(text.replace(/\s+/g, ' ').trim());

let silent = false;

/** Drops all later warnings. */
export function silence(): void {
  silent = true;
}

export function warn(message: string): void {
  try {
    if (!silent) write(2, `hcom-grok: ${oneLine(message)}\n`);
  } catch {
    // The exit code still reports the failure.
  }
}
