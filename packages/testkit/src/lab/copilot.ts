import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Lab } from './lab.ts';
import { fetchPackage } from './npm-tool.ts';

export const COPILOT_VERSION = '1.0.102';

/** Puts real Copilot CLI on the lab's PATH, talking to the lab's model alone. */
export async function installCopilot(lab: Lab): Promise<void> {
  const modules = await fetchPackage('@github/copilot', COPILOT_VERSION);
  const home = join(lab.home, '.copilot');
  const binary = join(modules, `@github/copilot-${process.platform}-${process.arch}/copilot`);
  await symlink(binary, join(lab.bin, 'copilot'));
  await mkdir(home, { recursive: true });
  await writeFile(join(home, 'config.json'), JSON.stringify({ trustedFolders: [lab.cwd, lab.otherCwd] }));
  Object.assign(lab.env, {
    COPILOT_HOME: home,
    // It unpacks 235 MB on its first run, which every lab would otherwise repeat.
    COPILOT_CACHE_HOME: join(dirname(modules), 'unpacked'),
    COPILOT_OFFLINE: 'true',
    COPILOT_AUTO_UPDATE: 'false',
    COPILOT_PROVIDER_BASE_URL: `${lab.model.url}/v1`,
    COPILOT_PROVIDER_API_KEY: 'made-up',
    COPILOT_PROVIDER_MAX_PROMPT_TOKENS: String(lab.model.window),
    COPILOT_MODEL: 'scripted',
  });
}
