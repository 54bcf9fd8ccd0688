import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { codeOf, type Env, HcomError, messageOf, readText, requireLazily } from '@hcom-grok/core';
import { split } from 'shlex';
import * as v from 'valibot';
import { printableUrl, URL_RULE } from './database-url.ts';
import { BUILT_IN_TOOLS, byTool } from './tools.ts';

const text = v.pipe(v.string('must be text'), v.trim());
const word = v.pipe(text, v.toLowerCase());
const count = (least: number) => {
  const rule = `must be a whole number from ${least}`;
  return v.pipe(
    v.union([v.number(), v.pipe(text, v.digits(rule), v.transform(Number))], rule),
    v.safeInteger(rule),
    v.minValue(least, rule),
  );
};
const SWITCH: Record<string, boolean> = {
  true: true,
  yes: true,
  on: true,
  1: true,
  false: false,
  no: false,
  off: false,
  0: false,
};

const args = v.union(
  [v.array(v.string()), v.pipe(text, v.transform(split))],
  'must be a list of arguments, or one string of them',
);
const oneOf = (names: readonly string[], ...also: string[]) =>
  v.pipe(word, v.picklist([...names, ...also], `must be one of ${names.join(', ')}`));

/** Each key takes its TOML type, or the same value as the text of an environment variable. */
const KEYS = {
  ...byTool('_args', () => args),
  strategy: oneOf([...new Set(Object.values(BUILT_IN_TOOLS).flatMap(({ strategies }) => strategies))]),
  ...byTool('_strategy', ({ strategies }) => oneOf(strategies, '')),
  tag: v.pipe(word, v.regex(/^([a-z0-9][a-z0-9_-]{0,39})?$/, 'must be up to 40 letters, digits, - and _')),
  notes: text,
  auto_approve: v.pipe(
    v.unknown(),
    v.transform((value) => SWITCH[String(value).trim().toLowerCase()]),
    v.boolean('must be true or false'),
  ),
  terminal: text,
  max_hops: count(1),
  retention_days: count(1),
  url: v.pipe(
    text,
    v.check((url) => url === '' || printableUrl(url) !== undefined, URL_RULE),
  ),
};

export type Config = { [Key in keyof typeof KEYS]: v.InferOutput<(typeof KEYS)[Key]> };

const DEFAULTS: Config = {
  ...byTool('_args', () => []),
  strategy: 'auto',
  ...byTool('_strategy', () => ''),
  tag: '',
  notes: '',
  auto_approve: true,
  terminal: '',
  max_hops: 50,
  retention_days: 30,
  url: '',
};

export interface LoadedConfig {
  /** The file that was read, or would be. */
  path: string;
  values: Config;
  /** For each key: `default`, the file's path, or the name of a variable. */
  sources: Record<keyof Config, string>;
}

export const homeOf = (env: Env): string => env.HOME || homedir();

/** Reads `config.toml`, then lets each `HCOM_GROK_<KEY>` override it. The `url` has no password, so it is safe to print. */
export function loadConfig(env: Env = process.env): LoadedConfig {
  const config = loadConfigWithPassword(env);
  return { ...config, values: { ...config.values, url: printableUrl(config.values.url) ?? '' } };
}

export function loadConfigWithPassword(env: Env): LoadedConfig {
  const path = join(env.XDG_CONFIG_HOME || join(homeOf(env), '.config'), 'hcom-grok', 'config.toml');
  const keys = Object.keys(KEYS) as (keyof Config)[];
  const values = { ...DEFAULTS };
  const sources = Object.fromEntries(keys.map((key) => [key, 'default'])) as LoadedConfig['sources'];
  const set = (key: keyof Config, value: unknown, source: string) => {
    const parsed = v.safeParse(KEYS[key], value);
    if (!parsed.success) throw new HcomError('config', `${source}: ${key} ${parsed.issues[0].message}.`);
    Object.assign(values, { [key]: parsed.output });
    sources[key] = source;
  };

  for (const [typed, value] of Object.entries(readToml(path))) {
    const key = keys.find((known) => known === typed.toLowerCase().replaceAll('-', '_'));
    if (!key)
      throw new HcomError('config', `${path}: unknown key ${JSON.stringify(typed)}.`, {
        fix: `The keys are ${keys.join(', ')}.`,
      });
    if (sources[key] === path)
      throw new HcomError('config', `${path}: ${key} is set twice.`, { fix: 'Remove one.' });
    set(key, value, path);
  }
  if (env.HCOM_GROK_URL_FILE) set('url', readUrlFile(env.HCOM_GROK_URL_FILE), 'HCOM_GROK_URL_FILE');
  for (const key of keys) {
    const variable = `HCOM_GROK_${key.toUpperCase()}`;
    if (env[variable]) set(key, env[variable], variable);
  }
  return { path, values, sources };
}

function readUrlFile(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    // The error's own message quotes the path, which may be a URL given by mistake.
    throw new HcomError('config', `HCOM_GROK_URL_FILE: cannot read that file (${codeOf(error)}).`, {
      fix: 'Check the path.',
    });
  }
}

function readToml(path: string): Record<string, unknown> {
  try {
    const source = readText(path, { strict: true });
    if (!source) return {};
    const toml: typeof import('smol-toml') = requireLazily('smol-toml');
    return toml.parse(source);
  } catch (error) {
    if (error instanceof HcomError) throw error;
    const line = error instanceof Error && 'line' in error ? `, line ${error.line}` : '';
    throw new HcomError('config', `${path}${line}: ${messageOf(error).split('\n')[0]}.`, { cause: error });
  }
}
