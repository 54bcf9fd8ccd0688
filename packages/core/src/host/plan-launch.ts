import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { HcomError } from '../errors.ts';
import { parseName, USER } from '../mail/names.ts';
import type { Env, Settings } from '../settings.ts';
import type { Tool } from '../tool.ts';
import { withoutIdentity } from './identity.ts';
import type { LaunchOptions, LiveParts } from './launch-options.ts';
import { placeAgent } from './placement.ts';
import type { Resolved, Resolver } from './resolver.ts';
import type { AgentSpec } from './spec.ts';

/** The caller's options, with what a resume or a fork adds to them. */
export interface LaunchRequest extends LaunchOptions, Pick<AgentSpec, 'origin' | 'parent'> {
  wasHidden?: boolean;
}

export const environmentFor = (options: LaunchOptions, settings: Settings): Env =>
  withoutIdentity({ ...settings.env, ...options.env }, settings);

const asReference = <Given>(given: Given | string) => (typeof given === 'string' ? { use: given } : given);

/** Loads the strategy and the ack policy that a launch asks for. The config supplies a default strategy. */
export async function resolveDelivery(
  tool: Tool,
  asked: Pick<LaunchOptions, 'strategy' | 'ack'>,
  settings: Settings,
  resolver: Resolver,
) {
  const configured = settings.toolStrategies[tool.name] ?? settings.strategy;
  const strategy =
    asked.strategy ?? tool.strategies.find(({ name }) => name === configured) ?? tool.strategies[0];
  return {
    strategy: await resolver.strategy(asReference(strategy), tool),
    ack: asked.ack === undefined ? undefined : await resolver.ack(asReference(asked.ack)),
  };
}

/** Makes every choice that the request leaves open. */
export function planLaunch(
  request: LaunchRequest & { name: string },
  { tool, strategy, ack }: { tool: Resolved<Tool> } & Awaited<ReturnType<typeof resolveDelivery>>,
  settings: Settings,
  terminalIsFree: boolean,
): { spec: AgentSpec; live: LiveParts } {
  const { origin, parent, args = [], limits, onPermission, clock, signal } = request;
  const name = parseName(request.name);
  if (name === USER)
    throw new HcomError('invalid', `"${USER}" is the person's own name.`, { fix: 'Choose another.' });
  const tag = request.tag ?? settings.tag;
  const cwd = resolve(request.cwd ?? '.');
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new HcomError('not-found', `The folder ${cwd} does not exist.`, {
      fix: 'Create it, or choose another with --dir (`cwd` in the SDK).',
    });

  const ownObject = (noun: string, part: Resolved<unknown> | undefined) =>
    part && 'object' in part.reference
      ? `the ${noun} "${part.reference.object}", an object of your own`
      : undefined;
  const place = placeAgent(request, {
    toolIsHeadless: tool.value.headless === true,
    terminalIsFree,
    defaultWindow: settings.env.TMUX ? 'tmux' : settings.terminal,
    unportable:
      (onPermission && 'onPermission') ??
      (clock && 'a clock') ??
      ownObject('tool', tool) ??
      ownObject('strategy', strategy) ??
      ownObject('ack policy', ack),
    wasHidden: request.wasHidden === true,
  });
  return {
    spec: {
      name,
      tag: tag ? parseName(tag, 'tag') : undefined,
      tool: tool.reference,
      args,
      cwd,
      ...place,
      strategy: strategy.reference,
      ack: ack?.reference,
      limits,
      origin,
      parent,
    },
    live: {
      tool: tool.value,
      strategy: strategy.value,
      ack: ack?.value,
      env: environmentFor(request, settings),
      onPermission,
      clock,
      signal,
    },
  };
}
