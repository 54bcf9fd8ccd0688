import { join } from 'node:path';
import * as v from 'valibot';
import { ACK_POLICIES } from '../delivery/ack-policy.ts';
import { HcomError } from '../errors.ts';
import { parseName } from '../mail/names.ts';
import type { Settings } from '../settings.ts';
import { parseJson, readText, writeAtomically } from '../util/files.ts';
import { isModule } from './reference.ts';
import { AgentSpec } from './spec.ts';

/** The parts of a spec that a resume reuses. Every format has them. */
export type SavedSpec = Pick<
  AgentSpec,
  'tool' | 'args' | 'headless' | 'terminal' | 'strategy' | 'ack' | 'limits'
>;

/** Format 1 has only names, and no number. A name in it never stands for a module. */
const Format1 = v.pipe(
  v.object({
    tool: v.object({ name: v.string(), options: v.optional(v.unknown()) }),
    args: v.array(v.string()),
    strategy: v.optional(v.string()),
    ack: v.optional(v.string()),
    headless: v.boolean(),
  }),
  v.transform(
    ({ tool, args, strategy, ack, headless }): SavedSpec => ({
      tool: isModule(tool.name) ? { object: tool.name, id: '' } : { use: tool.name, options: tool.options },
      args,
      headless,
      strategy: strategy && !isModule(strategy) ? { use: strategy } : undefined,
      ack: ack && Object.hasOwn(ACK_POLICIES, ack) ? { use: ack } : undefined,
    }),
  ),
);
const Format2 = v.pipe(
  v.object({ format: v.literal(2), spec: AgentSpec }),
  v.transform(({ spec }): SavedSpec => spec),
);

const pathOf = ({ privateDir }: Settings, name: string) =>
  join(privateDir, 'launches', `${parseName(name)}.json`);

export const saveSpec = (settings: Settings, spec: AgentSpec): void =>
  writeAtomically(pathOf(settings, spec.name), `${JSON.stringify({ format: 2, spec })}\n`);

/** Undefined if the file is missing or damaged. */
export const findSpec = (settings: Settings, name: string): SavedSpec | undefined =>
  parseJson(v.union([Format2, Format1]), readText(pathOf(settings, name)) ?? '');

/** Throws if there is none, because a resume without it would drop the agent's restrictions. */
export function requireSpec(settings: Settings, name: string): SavedSpec {
  const saved = findSpec(settings, name);
  if (!saved)
    throw new HcomError(
      'not-found',
      `How ${name} was launched is not known here: ${pathOf(settings, name)} is missing or damaged.`,
      { fix: 'Resume it where it ran, or by its session id with its flags.' },
    );
  return saved;
}
