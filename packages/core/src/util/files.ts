import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import * as v from 'valibot';
import { codeOf, HcomError } from '../errors.ts';
import { randomToken } from '../mail/token.ts';

/** Writes a file so that a reader sees the old contents or the new, and never a partial write. */
export function writeAtomically(path: string, text: string, mode = 0o600): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomToken()}.tmp`;
  try {
    writeFileSync(draft, text, { mode });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Undefined if there is no such file. Use `strict` for rules, which a wrong encoding would silently change. */
export function readText(path: string, { strict = false } = {}): string | undefined {
  try {
    return new TextDecoder('utf-8', { fatal: strict }).decode(readFileSync(path));
  } catch (error) {
    if (codeOf(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA')
      throw new HcomError('config', `${path} is not in UTF-8.`, {
        fix: 'Save it with that encoding.',
        cause: error,
      });
    if (!['ENOENT', 'ENOTDIR'].includes(codeOf(error))) throw error;
  }
}

/** Undefined for text that is not JSON of that shape. */
export function parseJson<Schema extends v.GenericSchema>(
  schema: Schema,
  text: string,
): v.InferOutput<Schema> | undefined {
  try {
    const parsed = v.safeParse(schema, JSON.parse(text));
    return parsed.success ? parsed.output : undefined;
  } catch {
    return undefined;
  }
}

/** False too for a path that the system would refuse, such as one that is too long. */
export function isFile(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
  } catch {
    return false;
  }
}
