import { join, resolve } from 'node:path';
import { type Args, type Env, flagValue, hasFlag, isFile, parseJson, readText } from 'hcom-grok/adapter';
import * as v from 'valibot';
import { claudeHome } from '../home.ts';

const Layer = v.object({
  crossSessionInbound: v.optional(v.string()),
  disableAllHooks: v.optional(v.boolean()),
  permissions: v.optional(v.object({ defaultMode: v.optional(v.string()) })),
  sandbox: v.optional(v.object({ enabled: v.optional(v.boolean()) })),
});

/** One file of Claude's settings. `own` is false for those that come with a project. */
export type SettingsLayer = v.InferOutput<typeof Layer> & { own: boolean };

/** Empty for anything but a file. */
export const contents = (path: string) => (isFile(path) && readText(path)) || '';

/** The settings that this launch loads, weakest first. They are only ever read. */
export function readSettings(args: Args, cwd: string, env: Env): SettingsLayer[] {
  const sources = flagValue(args, '--setting-sources') ?? 'user,project,local';
  const files = Object.entries({
    user: join(claudeHome(env), 'settings.json'),
    project: join(cwd, '.claude', 'settings.json'),
    local: join(cwd, '.claude', 'settings.local.json'),
  }).filter(([source]) => sources.includes(source) && !hasFlag(args, '--restricted'));
  const given = flagValue(args, '--settings')?.trim() ?? '{}';
  return [
    ...files.map(([source, path]) => ({ ...parseJson(Layer, contents(path)), own: source === 'user' })),
    { ...parseJson(Layer, given.startsWith('{') ? given : contents(resolve(cwd, given))), own: true },
  ];
}

const BYPASS = 'bypassPermissions';

/**
 * Why Claude may hold a message from its inbox socket behind a dialog, or drop it. Shift+Tab changes the mode
 * with no sign of it, so a session that is able to bypass permissions counts as one that does.
 */
export function whyInboxHolds(
  args: Args,
  layers: readonly SettingsLayer[],
  seenMode?: string,
): string | undefined {
  const strict = layers.find(({ crossSessionInbound = 'accept' }) => crossSessionInbound !== 'accept');
  if (strict) return `crossSessionInbound is "${strict.crossSessionInbound}"`;
  if (layers.some(({ own, crossSessionInbound }) => own && crossSessionInbound)) return;
  const modes = [
    seenMode,
    flagValue(args, '--permission-mode'),
    ...layers.map(({ permissions }) => permissions?.defaultMode),
  ];
  if (
    modes.includes(BYPASS) ||
    args.options.some(({ name }) => name.endsWith('dangerously-skip-permissions'))
  )
    return 'Claude holds inbox messages while it bypasses permissions';
}
