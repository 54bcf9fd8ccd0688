import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson, readText } from 'hcom-grok/adapter';
import * as v from 'valibot';

export interface SavedSession {
  id: string;
  folder: string;
  cwd: string;
  transcript: string;
  parentId: string | undefined;
  sandbox: string | undefined;
}

const Summary = v.object({
  info: v.object({ cwd: v.string() }),
  parent_session_id: v.nullish(v.string()),
  sandbox_profile: v.nullish(v.string()),
});

/** Searches for the session's folder, because the name that Grok gives a long path is a hash. */
export function findSession(id: string, home: string): SavedSession | undefined {
  const root = join(home, 'sessions');
  if (!v.is(v.pipe(v.string(), v.uuid()), id) || !existsSync(root)) return;
  for (const project of readdirSync(root)) {
    const folder = join(root, project, id);
    const summary = existsSync(folder) && parseJson(Summary, readText(join(folder, 'summary.json')) ?? '');
    if (!summary) continue;
    return {
      id,
      folder,
      cwd: summary.info.cwd,
      transcript: join(folder, 'updates.jsonl'),
      parentId: summary.parent_session_id ?? undefined,
      sandbox: summary.sandbox_profile ?? undefined,
    };
  }
}

export const systemPromptOf = ({ folder }: SavedSession): string | undefined =>
  readText(join(folder, 'system_prompt.txt'));
