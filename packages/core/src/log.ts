import { appendFileSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from './errors.ts';
import { randomToken } from './mail/token.ts';
import type { Settings } from './settings.ts';

const MAX_FILE_BYTES = 256 * 1024;
const MAX_FILES = 50;
const MAX_LINE_LENGTH = 500;
const SECRET_VARIABLE = /KEY|TOKEN|SECRET|PASSW|AUTH|CREDENTIAL/i;
/** Anything shorter is a switch such as `true`, and would blank out ordinary words. */
const SHORTEST_SECRET = 6;

export const logFolder = ({ privateDir }: Settings): string => join(privateDir, 'logs');

/** The paths of a bus's logs, newest first. */
export function logFiles(folder: string): string[] {
  const changed = (path: string) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return readdirSync(folder)
    .map((name) => ({ path: join(folder, name), at: changed(join(folder, name)) }))
    .sort((a, b) => b.at - a.at)
    .map(({ path }) => path);
}

const openLogs = new Set<Log>();

/** What one process did on one bus. It has no file until its first line, and is never given a message's body. */
export class Log {
  readonly #settings: Settings;
  #path: string | undefined;
  #bytes = 0;
  #last = '';

  constructor(settings: Settings) {
    this.#settings = settings;
    openLogs.add(this);
  }

  /** Never throws. A line that repeats the last one is dropped, as an outage would fill the file. */
  write(text: string): void {
    if (text === this.#last) return;
    this.#last = text;
    const safe = this.#redact(text).replace(/\p{Cc}+/gu, ' ');
    const line = `${new Date().toISOString()} ${safe.slice(0, MAX_LINE_LENGTH)}\n`;
    try {
      this.#path ??= this.#create();
      this.#bytes += Buffer.byteLength(line);
      appendFileSync(this.#path, line, { mode: 0o600 });
      if (this.#bytes < MAX_FILE_BYTES) return;
      this.#bytes = 0;
      renameSync(this.#path, `${this.#path}.old`);
    } catch {
      // There is nowhere left to say so. The next line starts a new file.
      this.#path = undefined;
    }
  }

  close(): void {
    openLogs.delete(this);
  }

  #create(): string {
    const folder = logFolder(this.#settings);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const old of logFiles(folder).slice(MAX_FILES - 1)) rmSync(old, { force: true });
    return join(folder, `${process.pid}-${randomToken()}.log`);
  }

  #redact(text: string): string {
    const secrets = Object.entries(this.#settings.env).flatMap(([name, value = '']) =>
      SECRET_VARIABLE.test(name) && value.length >= SHORTEST_SECRET ? value : [],
    );
    return secrets
      .reduce((rest, secret) => rest.replaceAll(secret, '[secret]'), text)
      .replace(/(\/\/[^\s/:@]*:)[^\s/]*@/g, '$1[secret]@');
  }
}

/** A handler for an error that has no caller to go to. `doing` follows the word "while". */
export const logError =
  (doing: string) =>
  (error: unknown): undefined => {
    if (codeOf(error) === 'closed' || (error instanceof Error && error.name === 'AbortError')) return;
    for (const log of openLogs) log.write(`error while ${doing}: ${describe(error)}`);
  };

/** Only the system, the databases and the store are known not to quote a body, so other errors give their place. */
function describe(error: unknown): string {
  if (!(error instanceof Error)) return `a thrown ${typeof error}`;
  const code = codeOf(error);
  if (/^(E[A-Z0-9]+|ERR_MODULE\w+|SQLITE_\w+|[0-9A-Z]{5}|store|conflict)$/.test(code)) return error.message;
  const frames = error.stack?.slice(error.stack.indexOf(error.message) + error.message.length);
  const place = /^\s+at (.*[\\/].*)$/m.exec(frames ?? '')?.[1];
  return [error.name, code, place && `at ${place}`].filter(Boolean).join(' ');
}
