import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createBrotliDecompress } from 'node:zlib';
import { accountRoutes, loginEnv, savedLogin } from './grok-account.ts';
import type { Lab } from './lab.ts';
import { fetchPackage } from './npm-tool.ts';
import { cached } from './package-cache.ts';

/** The versions that the tests run, newest first. */
export const GROK_VERSIONS = ['1.0.41', '1.0.5'] as const;

export interface GrokInstall {
  version?: string;
  /** False puts the bare binary on the PATH, as its makers' install script does, in place of their npm launcher. */
  launcher?: boolean;
  /** False gives it an API key and the chat completions wire, in place of a login and the Responses wire. */
  login?: boolean;
}

const fetchLauncher = (version: string) => fetchPackage('@xai-official/grok', version);

/** Returns the binary's path. The launcher would otherwise unpack it again in every lab. */
export async function fetchGrok(version: string): Promise<string> {
  const platform = join(
    await fetchLauncher(version),
    `@xai-official/grok-${process.platform}-${process.arch}`,
  );
  const folder = await cached(`grok-${version}`, (draft) =>
    pipeline(
      createReadStream(join(platform, 'bin/grok.br')),
      createBrotliDecompress(),
      createWriteStream(join(draft, 'grok'), { mode: 0o755 }),
    ),
  );
  return join(folder, 'grok');
}

const URLS =
  'CLI_CHAT_PROXY_BASE_URL XAI_API_BASE_URL FEEDBACK_BASE_URL TRACE_UPLOAD_URL MANAGED_CONFIG_URL CODE_WEB_URL CONVERSATIONS_BASE_URL';
const OFF = 'TELEMETRY_ENABLED TELEMETRY_TRACE_UPLOAD TRACE_UPLOAD FEEDBACK_ENABLED PROMPT_SUGGESTIONS';
const setAll = (names: string, value: string) =>
  Object.fromEntries(names.split(' ').map((name) => [`GROK_${name}`, value]));

/** Puts real Grok on the lab's PATH, logged in, and talking to the lab's model alone. A string is a version. */
export async function installGrok(lab: Lab, options: GrokInstall | string = {}): Promise<void> {
  const given = typeof options === 'string' ? { version: options } : options;
  const { version = GROK_VERSIONS[0], launcher = true, login = true } = given;
  const home = join(lab.home, '.grok');
  const binary = await fetchGrok(version);
  await mkdir(join(home, 'bin'), { recursive: true });
  await symlink(binary, join(home, 'bin', 'grok'));
  await symlink(launcher ? join(await fetchLauncher(version), '.bin/grok') : binary, join(lab.bin, 'grok'));
  Object.assign(lab.env, setAll(URLS, `${lab.model.url}/v1`), setAll(OFF, 'false'), {
    GROK_HOME: home,
    GROK_OIDC_ISSUER: lab.model.url,
    GROK_DISABLE_AUTOUPDATER: '1',
    GROK_INSTRUMENTATION: 'disabled',
    GROK_TURN_SUMMARY: '0',
  });
  await (login ? logIn : giveKey)(lab, home);
}

async function logIn({ model, env }: Lab, home: string): Promise<void> {
  await writeFile(join(home, 'auth.json'), JSON.stringify(savedLogin(model.url)), { mode: 0o600 });
  await writeFile(join(home, 'config.toml'), '');
  Object.assign(model.routes, accountRoutes(model.url, model.window));
  Object.assign(env, loginEnv(model.url));
}

async function giveKey({ model, env }: Lab, home: string): Promise<void> {
  const url = `${model.url}/v1`;
  await writeFile(
    join(home, 'config.toml'),
    `[models]\ndefault = "scripted"\n\n[model.scripted]\nmodel = "scripted"\nbase_url = "${url}"\napi_key = "made-up"\ncontext_window = ${model.window}\n`,
  );
  Object.assign(env, { GROK_MODELS_BASE_URL: url, XAI_API_KEY: 'made-up' });
}
