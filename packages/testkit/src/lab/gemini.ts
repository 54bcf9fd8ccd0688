import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Lab } from './lab.ts';
import { fetchPackage } from './npm-tool.ts';

export const GEMINI_VERSION = '0.72.0';
const OWN_WINDOW = 1_048_576;

/** Puts real Gemini CLI on the lab's PATH, talking to the lab's model alone. */
export async function installGemini(lab: Lab): Promise<void> {
  const modules = await fetchPackage('@google/gemini-cli', GEMINI_VERSION);
  const home = join(lab.home, '.gemini');
  await symlink(join(modules, '.bin/gemini'), join(lab.bin, 'gemini'));
  await mkdir(home, { recursive: true });
  await writeFile(
    join(home, 'settings.json'),
    JSON.stringify({
      security: { auth: { selectedType: 'gemini-api-key' } },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      // It has no setting for the window, so it is told to compress at half of the lab's, as it does at half of its own.
      model: { name: 'gemini-2.5-flash', compressionThreshold: lab.model.window / 2 / OWN_WINDOW },
    }),
  );
  Object.assign(lab.env, {
    GEMINI_API_KEY: 'made-up',
    GOOGLE_GEMINI_BASE_URL: lab.model.url,
    GEMINI_CLI_TRUST_WORKSPACE: 'true',
  });
}
