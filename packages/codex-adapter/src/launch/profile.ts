import { join, resolve } from 'node:path';
import { HcomError, messageOf, readText } from 'hcom-grok/adapter';
import { parse } from 'smol-toml';
import type { Setting } from '../args/settings-of.ts';
import { inlineToml, rewrite, type Table } from './table.ts';

const PATH_KEY = /^(?:writable_roots|\w+_(?:file|json|dir|home))$/;
const MAY_HOLD_SECRETS = /^(?:mcp_servers|set|env|query_params|\w*headers|\w*bearer_token)$/;

/** The app-server takes no --profile, so the profile's file becomes settings. */
export function readProfile(home: string, name: string): Table {
  const file = join(home, `${name}.config.toml`);
  const text = readText(file, { strict: true });
  if (text === undefined)
    throw new HcomError('not-found', `Codex has no profile "${name}".`, {
      fix: `Create ${file}, or leave out --profile.`,
    });
  const absolute = (path: unknown): unknown => {
    if (Array.isArray(path)) return path.map(absolute);
    return typeof path === 'string' && !path.startsWith('~') ? resolve(home, path) : path;
  };
  try {
    return rewrite(parse(text), (key, value) => (PATH_KEY.test(key) ? absolute(value) : value));
  } catch (cause) {
    throw new HcomError('config', `${file} is not TOML (${messageOf(cause).split('\n')[0]}).`, {
      fix: 'Correct it.',
      cause,
    });
  }
}

/** What can go on a command line, which other users can read. Each thread gets the whole profile. */
export const publicSettings = (profile: Table): Setting[] =>
  Object.entries(rewrite(profile, (key, value) => (MAY_HOLD_SECRETS.test(key) ? undefined : value))).map(
    ([key, value]) => [key, inlineToml(value)],
  );
