import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Lab } from './lab.ts';
import { fetchPackage } from './npm-tool.ts';

export const OPENCODE_VERSION = '1.19.5';

const OFF = 'AUTOUPDATE MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD SHARE';

/** Puts real OpenCode on the lab's PATH, talking to the lab's model alone, and asking before it runs a command. */
export async function installOpenCode(lab: Lab): Promise<void> {
  const modules = await fetchPackage('opencode-ai', OPENCODE_VERSION);
  const config = join(lab.home, '.config/opencode');
  const binary = join(modules, `opencode-${process.platform}-${process.arch}/bin/opencode`);
  await symlink(binary, join(lab.bin, 'opencode'));
  await mkdir(config, { recursive: true });
  await writeFile(
    join(config, 'opencode.json'),
    JSON.stringify({
      model: 'lab/scripted',
      enabled_providers: ['lab'],
      permission: { bash: 'ask' },
      provider: {
        lab: {
          npm: '@ai-sdk/openai-compatible',
          options: { baseURL: `${lab.model.url}/v1`, apiKey: 'made-up' },
          models: { scripted: { limit: { context: lab.model.window, output: 8000 } } },
        },
      },
    }),
  );
  for (const name of OFF.split(' ')) lab.env[`OPENCODE_DISABLE_${name}`] = 'true';
  // It installs its plugin library into each config folder.
  lab.env.npm_config_registry = lab.model.url;
}
