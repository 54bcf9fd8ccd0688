import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { logError } from '../log.ts';

const CHUNK_BYTES = 1024 * 1024;
const MARK_BYTES = 256;
const NEWLINE = 0x0a;

/** Reads the whole lines that were added to a file since the last call. The file need not exist yet. */
export class LineTail {
  #path: string;
  #inode: number | undefined;
  #offset = 0;
  /** The last bytes read. A file that is replaced twice can get its old inode back. */
  #mark: Buffer = Buffer.alloc(0);
  #partial: Buffer[] = [];

  /** `skipExisting` starts at the file's present end. */
  constructor(path: string, { skipExisting = false } = {}) {
    this.#path = path;
    const stats = skipExisting ? statSync(path, { throwIfNoEntry: false }) : undefined;
    this.#inode = stats?.ino;
    this.#offset = stats?.size ?? 0;
  }

  /** Goes on in a file that was renamed. */
  moveTo(path: string): void {
    this.#path = path;
  }

  /**
   * A file that was replaced or cut is read from its start again, after a call of `onRestart`. It never throws:
   * a file that cannot be read now, or a line that `onLine` fails on, is logged.
   */
  read(onLine: (line: string) => void, onRestart?: () => void): void {
    const guarded = (line: string) => {
      try {
        onLine(line);
      } catch (error) {
        logError("decoding a tool's record")(error);
      }
    };
    try {
      this.#read(guarded, onRestart);
    } catch (error) {
      logError("reading a tool's record")(error);
    }
  }

  #read(onLine: (line: string) => void, onRestart: (() => void) | undefined): void {
    const glance = statSync(this.#path, { throwIfNoEntry: false });
    if (!glance || (glance.ino === this.#inode && glance.size === this.#offset)) return;
    const file = openSync(this.#path, 'r');
    try {
      const { ino, size } = fstatSync(file);
      const marked = () =>
        readAt(file, this.#offset - this.#mark.length, this.#mark.length).equals(this.#mark);
      const replaced = this.#inode !== undefined && (ino !== this.#inode || size < this.#offset || !marked());
      this.#inode = ino;
      if (replaced) {
        this.#offset = 0;
        this.#mark = Buffer.alloc(0);
        this.#partial = [];
        onRestart?.();
      }
      while (this.#offset < size) {
        const chunk = readAt(file, this.#offset, Math.min(CHUNK_BYTES, size - this.#offset));
        if (chunk.length === 0) return;
        this.#offset += chunk.length;
        this.#mark = Buffer.from(chunk.subarray(-MARK_BYTES));
        for (const line of this.#wholeLines(chunk)) onLine(line);
      }
    } finally {
      closeSync(file);
    }
  }

  #wholeLines(chunk: Buffer): string[] {
    const end = chunk.lastIndexOf(NEWLINE);
    const whole =
      end < 0
        ? []
        : Buffer.concat([...this.#partial.splice(0), chunk.subarray(0, end)])
            .toString()
            .split('\n');
    if (end + 1 < chunk.length) this.#partial.push(chunk.subarray(end + 1));
    return whole;
  }
}

function readAt(file: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(file, buffer, 0, length, position));
}
