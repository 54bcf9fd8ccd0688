import { join } from 'node:path';
import * as v from 'valibot';
import { HcomError } from '../errors.ts';
import { parseName } from '../mail/names.ts';
import type { Settings } from '../settings.ts';
import { parseJson, readText, writeAtomically } from '../util/files.ts';

// The environment is left out, since it holds secrets.
const SavedLaunch = v.object({
  tool: v.object({ name: v.string(), options: v.optional(v.unknown()) }),
  args: v.array(v.string()),
  strategy: v.optional(v.string()),
  ack: v.optional(v.string()),
  headless: v.boolean(),
});
export type SavedLaunch = v.InferOutput<typeof SavedLaunch>;

const pathOf = ({ privateDir }: Settings, name: string) =>
  join(privateDir, 'launches', `${parseName(name)}.json`);

export const saveLaunch = (settings: Settings, name: string, launch: SavedLaunch): void =>
  writeAtomically(pathOf(settings, name), `${JSON.stringify(launch)}\n`);

/** Resuming without it would drop the restrictions that the agent was launched with, so that is refused. */
export function loadLaunch(settings: Settings, name: string): SavedLaunch {
  const path = pathOf(settings, name);
  const saved = parseJson(SavedLaunch, readText(path) ?? '');
  if (!saved)
    throw new HcomError(
      'not-found',
      `How ${name} was launched is not known here: ${path} is missing or damaged.`,
      { fix: 'Resume it where it ran, or by its session id with its flags.' },
    );
  return saved;
}
