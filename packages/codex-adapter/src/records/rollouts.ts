import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { parseJson, scanFile } from 'hcom-grok/adapter';
import * as v from 'valibot';

const Header = v.object({
  type: v.literal('session_meta'),
  payload: v.object({
    cwd: v.string(),
    /** A fork's file, and the one that a rewind begins, hold only what came after this point of another. */
    history_base: v.nullish(v.object({ thread_id: v.string(), end_byte_offset: v.number() })),
  }),
});

const FOLDERS = ['sessions', 'archived_sessions'];
const UUID = /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** Visits the lines that begin before `end`. */
export function scanRollout(file: string, visit: (line: Buffer) => unknown, end = Infinity): Promise<void> {
  return scanFile(file, (line, offset) => (offset < end ? visit(line) : 'stop'));
}

/** Undefined for a file that is no rollout. */
export async function readHeader(file: string): Promise<v.InferOutput<typeof Header>['payload'] | undefined> {
  const lines: string[] = [];
  await scanRollout(file, (line) => lines.push(new TextDecoder().decode(line)), 1);
  return parseJson(Header, lines.join(''))?.payload;
}

async function listRollouts(folders: readonly string[]): Promise<string[]> {
  const lists = folders.map(async (folder) => {
    const names = await readdir(folder, { recursive: true }).catch(() => []);
    return names.filter((name) => name.endsWith('.jsonl')).map((name) => join(folder, name));
  });
  return (await Promise.all(lists)).flat();
}

export async function findSession(
  home: string,
  id: string,
): Promise<{ cwd: string; transcript: string } | undefined> {
  if (!UUID.test(id)) return;
  // Each rewind adds a file, named THREAD_OWN. Those ids rise with time.
  const ownId = (file: string) => (basename(file).includes('_') ? file.slice(file.lastIndexOf('_')) : '');
  const files = (await listRollouts([join(home, 'sessions')])).filter((file) =>
    basename(file).includes(`-${id}`),
  );
  const transcript = files.sort((a, b) => ownId(a).localeCompare(ownId(b))).at(-1);
  const header = transcript && (await readHeader(transcript));
  return header ? { cwd: header.cwd, transcript } : undefined;
}

/** Visits the lines that a rollout inherits, oldest first, from as many of its bases as can still be found. */
export async function scanInherited(file: string, visit: (line: Buffer) => unknown): Promise<void> {
  let base = (await readHeader(file))?.history_base;
  if (!base) return;
  const home = /^(.*)\/(?:sessions\/\d+\/\d+\/\d+|archived_sessions)$/.exec(dirname(file))?.[1];
  const folder = dirname(file);
  const files = home
    ? await listRollouts(FOLDERS.map((name) => join(home, name)))
    : (await readdir(folder)).map((name) => join(folder, name));
  const chain = new Map<string, number>();
  while (base) {
    const ending: string = `${base.thread_id}.jsonl`;
    const found = files.find((candidate) => candidate.endsWith(ending));
    if (!found || chain.has(found)) break;
    chain.set(found, base.end_byte_offset);
    base = (await readHeader(found))?.history_base;
  }
  for (const [found, end] of [...chain].reverse()) await scanRollout(found, visit, end);
}
