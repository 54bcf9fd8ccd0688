import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Env, isFile, parseJson, scanFile } from 'hcom-grok/adapter';
import * as v from 'valibot';
import { claudeHome } from '../home.ts';

const SessionId = v.pipe(v.string(), v.uuid());
const Located = v.object({ cwd: v.string() });

/** A session that ended before its first prompt has no transcript, and only the bus knows where it ran. */
export async function findSession(
  id: string,
  env: Env,
  lastCwd?: string,
): Promise<{ cwd: string; transcript?: string } | undefined> {
  if (!v.is(SessionId, id)) return;
  const transcript = findTranscript(join(claudeHome(env), 'projects'), id);
  const cwd = transcript && (await firstFolder(transcript));
  if (cwd) return { cwd: lastCwd ?? cwd, transcript };
  return lastCwd && existsSync(join(claudeHome(env), 'session-env', id)) ? { cwd: lastCwd } : undefined;
}

/** A session's file stays with the folder where it began, wherever it is resumed. */
export function findTranscript(projects: string, id: string): string | undefined {
  const folders = existsSync(projects) ? readdirSync(projects) : [];
  return folders.map((folder) => join(projects, folder, `${id}.jsonl`)).find(isFile);
}

/** Later rows follow the shell's `cd`. */
async function firstFolder(transcript: string): Promise<string | undefined> {
  let cwd: string | undefined;
  await scanFile(transcript, (line) => {
    cwd = parseJson(Located, line.toString())?.cwd;
    return cwd && 'stop';
  });
  return cwd;
}
