import {
  closeSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  rmSync,
  writeSync,
} from 'node:fs';
import { join, resolve } from 'node:path';
import { logError } from '../log.ts';
import type { Env } from '../settings.ts';
import { coalesce } from '../util/coalesce.ts';
import type { Reaper } from './reaper.ts';

/** Makes something at a path. It may return a function that closes it. */
type Maker = (path: string) => Promise<(() => void) | undefined>;

// A socket's whole path must fit in about 100 bytes.
const LONGEST_BASE = 70;
const MEND_MS = 2000;

/** The one place where every sandbox lets an agent write. */
export function tempFolder({ TMPDIR }: Env): string {
  const folder = resolve(TMPDIR || '/tmp');
  return Buffer.byteLength(folder) > LONGEST_BASE ? '/tmp' : folder;
}

/** A private folder for sockets and pipes. Systems clean their temp folder, so what goes missing is made again. */
export class Scratch {
  readonly path: string;
  readonly #kept = new Map<string, { make: Maker; close?: () => void }>();
  readonly #forget: () => void;
  readonly #timer = setInterval(() => this.mend(), MEND_MS).unref();
  #removed = false;

  readonly #restore = coalesce(async () => {
    for (const [path, entry] of this.#kept) {
      if (this.#removed || existsSync(path)) continue;
      mkdirSync(this.path, { recursive: true, mode: 0o700 });
      // Others can create the name in a shared folder while it is free.
      if (lstatSync(this.path).uid !== process.getuid?.())
        throw Object.assign(new Error(`${this.path} now belongs to another user`), { code: 'EPERM' });
      entry.close?.();
      entry.close = await entry.make(path);
    }
  });

  constructor(base: string, reaper: Reaper) {
    mkdirSync(base, { recursive: true, mode: 0o700 });
    this.path = mkdtempSync(join(base, 'hcom-'));
    this.#forget = reaper.watch({ folder: this.path });
  }

  /** Makes an entry now, and again whenever it is found gone. */
  keep(name: string, make: Maker): Promise<void> {
    this.#kept.set(join(this.path, name), { make });
    return this.#restore();
  }

  /** Makes again at once whatever is gone. */
  mend(): Promise<void> {
    return this.#restore().catch(logError('restoring a temp folder'));
  }

  async remove(): Promise<void> {
    this.#removed = true;
    clearInterval(this.#timer);
    await this.mend();
    for (const { close } of this.#kept.values()) close?.();
    this.#kept.clear();
    removeScratch(this.path);
    this.#forget();
  }
}

/** A hook that is waiting on a pipe here would wait for ever, so each is given an empty answer. */
export function removeScratch(path: string): void {
  for (const entry of existsSync(path) ? readdirSync(path, { withFileTypes: true }) : []) {
    if (!entry.isFIFO()) continue;
    const pipe = openSync(join(path, entry.name), constants.O_RDWR | constants.O_NONBLOCK);
    rmSync(join(path, entry.name));
    writeSync(pipe, '\n');
    closeSync(pipe);
  }
  rmSync(path, { recursive: true, force: true, maxRetries: 5 });
}
