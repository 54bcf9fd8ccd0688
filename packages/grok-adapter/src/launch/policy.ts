import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, sep } from 'node:path';
import {
  type Env,
  HcomError,
  isFile,
  parseJson,
  readText,
  requireLazily,
  tempFolder,
} from 'hcom-grok/adapter';
import * as v from 'valibot';

const Rules = v.optional(v.array(v.string()), []);
const Config = v.object({
  sandbox: v.optional(v.object({ profile: v.optional(v.string()) })),
  ui: v.optional(v.object({ permission_mode: v.optional(v.string()) })),
  permission: v.optional(v.object({ ask: Rules, allow: Rules })),
});

const defaultMode = v.optional(v.string());
const ClaudeSettings = v.object({ defaultMode, permissions: v.optional(v.object({ defaultMode })) });

/** What Grok's config files say that bears on a launch. */
export interface Policy {
  sandbox: string | undefined;
  /** The user wants to be asked about our commands. Grok puts that above any allow rule, and so must we. */
  asksAboutUs: boolean;
  /** A default permission mode in which Grok asks nobody, so that only an allow rule lets our commands run. */
  silentMode: string | undefined;
}

/** Where a Grok runs. */
export interface Place {
  env: Env;
  home: string;
  cwd: string;
}

const COVERS_OUR_COMMANDS = /^(\*|Bash(\((\*|hcom-grok.*)\))?)$/;

const CLAUDE_MANAGED = ['/etc/claude-code', '/Library/Application Support/ClaudeCode'].map((folder) =>
  join(folder, 'managed-settings.json'),
);
export const ALLOW_RULE = 'Bash(hcom-grok send *)';
const SILENT_MODES = ['dontAsk', 'auto'];

export function readPolicy({ env, home, cwd }: Place): Policy {
  const files = [
    ...['/etc/grok', home].map((folder) => join(folder, 'requirements.toml')),
    ...ancestors(cwd).map((folder) => join(folder, '.grok', 'config.toml')),
    join(home, 'config.toml'),
    ...[home, '/etc/grok'].map((folder) => join(folder, 'managed_config.toml')),
  ];
  const configs = files.flatMap(readConfig);
  // A project's rules count only once it is trusted, so only the user's own are relied on.
  const allowsUs = readConfig(join(home, 'config.toml'))[0]?.permission?.allow.includes(ALLOW_RULE);
  const modes = [...configs.map(({ ui }) => ui?.permission_mode), claudeMode(env, cwd)];
  return {
    silentMode: allowsUs ? undefined : modes.find((mode) => SILENT_MODES.includes(mode ?? '')),
    sandbox: [env.GROK_SANDBOX, ...configs.map(({ sandbox }) => sandbox?.profile)].find(isSandbox),
    asksAboutUs: configs.some(({ permission }) =>
      permission?.ask.some((rule) => COVERS_OUR_COMMANDS.test(rule)),
    ),
  };
}

export const isSandbox = (profile: string | undefined): boolean =>
  Boolean(profile) && !['off', 'none'].includes(profile ?? '');

const ancestors = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...ancestors(dirname(folder))];

/** Grok takes its default mode from Claude Code's settings too. The nearest file that sets one wins. */
function claudeMode(env: Env, cwd: string): string | undefined {
  const files = [...ancestors(cwd), env.HOME || homedir()].flatMap((folder) =>
    ['settings.local.json', 'settings.json'].map((name) => join(folder, '.claude', name)),
  );
  const readable = [...CLAUDE_MANAGED, ...files].filter(isFile);
  return readable
    .map((file) => parseJson(ClaudeSettings, readText(file) ?? ''))
    .map((settings) => settings?.permissions?.defaultMode ?? settings?.defaultMode)
    .find(Boolean);
}

/** A file that cannot be parsed is Grok's to report. One in the wrong encoding would lose its rules unseen. */
function readConfig(path: string): v.InferOutput<typeof Config>[] {
  try {
    const text = readText(path, { strict: true });
    if (!text) return [];
    const toml: typeof import('smol-toml') = requireLazily('smol-toml');
    return [v.parse(Config, toml.parse(text))];
  } catch (error) {
    if (error instanceof HcomError) throw error;
    return [];
  }
}

/** Refuses a built-in sandbox that gives commands no network. A relay would be a hole in it. */
export function requireNetwork(sandbox: string | undefined, server: string): void {
  if (sandbox !== 'read-only' && sandbox !== 'strict') return;
  throw new HcomError(
    'launch',
    `In the sandbox "${sandbox}" the agent could not answer, because it has no network to reach ${server}.`,
    { fix: 'Use the sandbox "workspace", or a bus with no url.' },
  );
}

/** Refuses a built-in sandbox in which the agent could take mail, but never answer. */
export function requireWritableStore(
  sandbox: string | undefined,
  stateDir: string,
  { env, home, cwd }: Place,
): void {
  const writable: Record<string, string[]> = {
    workspace: [home, cwd],
    'read-only': [home],
    strict: [join(home, 'sessions'), cwd],
  };
  const folders = writable[sandbox ?? ''];
  const temporary = ['/tmp', '/var/tmp', '/private/tmp', tempFolder(env)];
  if (
    !folders ||
    [...folders, ...temporary].some((folder) => `${stateDir}${sep}`.startsWith(join(folder, sep)))
  )
    return;
  throw new HcomError(
    'launch',
    `In the sandbox "${sandbox}" the agent could not answer, because it cannot write to ${stateDir}.`,
    { fix: `Set HCOM_GROK_DIR=${join(folders[0] ?? home, 'hcom')} for all of the team.` },
  );
}

/** `strict` reads only the system's folders, so the command that a launch puts on the PATH is out of its reach. */
export function requireSystemInstall(sandbox: string | undefined, env: Env): void {
  const installed = (name: string) =>
    (env.PATH ?? '')
      .split(delimiter)
      .some((folder) => isFile(join(folder, name)) && realpathSync(join(folder, name)).startsWith('/usr/'));
  if (sandbox !== 'strict' || ['node', 'hcom-grok'].every(installed)) return;
  throw new HcomError(
    'launch',
    'In the sandbox "strict" the agent could not answer, because it cannot read hcom-grok.',
    { fix: 'Install Node and hcom-grok under /usr, or use the sandbox "workspace".' },
  );
}
