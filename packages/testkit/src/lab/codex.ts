import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Lab } from './lab.ts';
import { fetchPackage } from './npm-tool.ts';

export const CODEX_VERSION = '0.177.4';

/** Puts real Codex on the lab's PATH, talking to the lab's model alone. A real model's name puts it in code mode. */
export async function installCodex(lab: Lab): Promise<void> {
  const modules = await fetchPackage('@openai/codex', CODEX_VERSION);
  const home = join(lab.home, '.codex');
  await symlink(join(modules, '.bin/codex'), join(lab.bin, 'codex'));
  await mkdir(home, { recursive: true });
  await writeFile(
    join(home, 'config.toml'),
    `model = "gpt-6-sol"
model_context_window = ${lab.model.window}
model_provider = "lab"
check_for_update_on_startup = false
chatgpt_base_url = "${lab.model.url}"

[analytics]
enabled = false

[features]
plugins = false
apps = false

[model_providers.lab]
name = "lab"
base_url = "${lab.model.url}/v1"
env_key = "LAB_API_KEY"
wire_api = "responses"

# The lab is under /tmp, where the sandbox would let an agent write to its whole home.
[sandbox_workspace_write]
exclude_slash_tmp = true

[projects.${JSON.stringify(lab.otherCwd)}]
trust_level = "trusted"

[projects.${JSON.stringify(lab.cwd)}]
trust_level = "trusted"
`,
  );
  Object.assign(lab.env, { CODEX_HOME: home, LAB_API_KEY: 'made-up' });
}
