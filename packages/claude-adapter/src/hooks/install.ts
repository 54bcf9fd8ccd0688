import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { type Env, readText, writeAtomically } from 'hcom-grok/adapter';
import { stateFolder } from '../home.ts';
import { HOOK_FILE } from './hook-file.ts';

const FILES = {
  '.claude-plugin/plugin.json': JSON.stringify({ name: 'hcom-grok', description: 'Mail between agents' }),
  'hooks/hooks.json': HOOK_FILE,
};

/**
 * The folder for `--plugin-dir`, which adds our hooks to one launch and leaves every setting to the user.
 * Claude executes what is in it, so it is not in the temp folder, where a sandboxed agent could write.
 */
export function installPlugin(env: Env): string {
  const version = createHash('sha256').update(HOOK_FILE).digest('hex').slice(0, 12);
  const folder = join(stateFolder(env), `claude-plugin-${version}`);
  for (const [name, text] of Object.entries(FILES))
    if (readText(join(folder, name)) !== text) writeAtomically(join(folder, name), text);
  return folder;
}
