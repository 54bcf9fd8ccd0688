import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type Env, parseJson } from 'hcom-grok/adapter';
import * as v from 'valibot';
import { userHome } from '../home.ts';
import { contents } from './settings.ts';

const State = v.object({
  projects: v.record(v.string(), v.object({ hasTrustDialogAccepted: v.optional(v.boolean()) })),
});

/** Whether the user has told Claude to trust this folder, or one above it within its repository. */
export function isTrusted(cwd: string, env: Env): boolean {
  const state = parseJson(State, contents(join(env.CLAUDE_CONFIG_DIR || userHome(env), '.claude.json')));
  const accepted = (folder: string) => state?.projects[folder]?.hasTrustDialogAccepted === true;
  for (let folder = realpathSync(cwd); ; folder = dirname(folder)) {
    if (accepted(folder)) return true;
    if (existsSync(join(folder, '.git'))) return accepted(mainCheckout(folder));
    if (folder === dirname(folder)) return false;
  }
}

/** A worktree shares the trust of its repository, provided that the repository names it too. */
function mainCheckout(folder: string): string {
  const link = join(folder, '.git');
  const entry = resolve(
    folder,
    contents(link)
      .replace(/^gitdir:/, '')
      .trim(),
  );
  const named = resolve(entry, contents(join(entry, 'gitdir')).trim()) === link;
  return (named && /^(.*)\/\.git\/worktrees\/[^/]+$/.exec(entry)?.[1]) || folder;
}
