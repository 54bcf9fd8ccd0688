import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { ACK_POLICIES } from '../delivery/ack-policy.ts';
import { HcomError } from '../errors.ts';
import { parseName, USER } from '../mail/names.ts';
import type { Settings } from '../settings.ts';
import type { UserTerminal } from '../terminal/user-terminal.ts';
import type { Env, Tool } from '../tool.ts';
import { withoutIdentity } from './identity.ts';
import type { LaunchOptions, LaunchPlan, LiveOptions } from './launch-options.ts';

export type Placement =
  | { in: 'this process'; terminal?: UserTerminal }
  | { in: 'a detached host' }
  | { in: 'a window'; command: string };

/** Where an agent will run. `ownTerminal` is this process's terminal, if it has one to spare. */
export function placeAgent(
  tool: Tool,
  options: LaunchOptions,
  settings: Settings,
  ownTerminal: UserTerminal | undefined,
): Placement {
  const { terminal, detached } = options;
  const headless = options.headless || tool.headless;
  if (headless && terminal !== undefined && terminal !== 'hidden')
    throw new HcomError('invalid', 'A headless agent has no terminal.', {
      fix: 'Give one of the two options.',
    });
  if (terminal === 'here' || typeof terminal === 'object') {
    const user = typeof terminal === 'object' ? terminal : ownTerminal;
    if (user && !detached) return { in: 'this process', terminal: user };
    throw new HcomError('invalid', 'There is no terminal here for this agent.', {
      fix: 'Run it headless, or in tmux.',
    });
  }
  if (!headless && terminal !== 'hidden') {
    if (terminal === undefined && ownTerminal && !detached)
      return { in: 'this process', terminal: ownTerminal };
    // A window is another process, which a callback or an object of the caller's cannot reach.
    const command =
      terminal ?? (isPortable(tool, options) ? (settings.env.TMUX ? 'tmux' : settings.terminal) : undefined);
    if (command) return { in: 'a window', command };
  }
  return { in: detached ? 'a detached host' : 'this process' };
}

/** Built-in strategies and policies cross to another process by name. */
const isPortable = (tool: Tool, { strategy, ack, onPermission, clock }: LaunchOptions) =>
  !onPermission &&
  !clock &&
  (typeof strategy !== 'object' || tool.strategies.some(({ name }) => name === strategy.name)) &&
  (!ack || ack.name in ACK_POLICIES);

export function requirePortable(tool: Tool, options: LaunchOptions): void {
  if (!isPortable(tool, options))
    throw new HcomError(
      'invalid',
      'An agent in another process cannot use onPermission, a clock, or a strategy or ack policy of your own.',
      { fix: 'Leave out `detached` and `terminal`.' },
    );
}

export const environmentFor = (options: LaunchOptions, settings: Settings): Env =>
  withoutIdentity({ ...settings.env, ...options.env }, settings);

export function planLaunch(
  tool: Tool,
  options: LaunchOptions & Pick<LaunchPlan, 'name' | 'origin' | 'parent'>,
  settings: Settings,
): { plan: LaunchPlan; live: LiveOptions } {
  const { origin, parent, args = [], limits, strategy, ack, onPermission, clock, signal } = options;
  const name = parseName(options.name);
  if (name === USER)
    throw new HcomError('invalid', `"${USER}" is the person's own name.`, { fix: 'Choose another.' });
  const tag = options.tag ?? settings.tag;
  const cwd = resolve(options.cwd ?? '.');
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new HcomError('not-found', `The folder ${cwd} does not exist.`, {
      fix: 'Create it, or choose another with --dir (`cwd` in the SDK).',
    });

  const names = tool.strategies.map((known) => known.name);
  const asked = typeof strategy === 'object' ? strategy.name : strategy?.toLowerCase();
  if (typeof strategy === 'string' && !names.includes(asked ?? ''))
    throw new HcomError('invalid', `${tool.name} has no strategy ${JSON.stringify(strategy)}.`, {
      fix: `Use ${names.join(', ')}.`,
    });
  return {
    plan: {
      name,
      tag: tag ? parseName(tag, 'tag') : null,
      parent,
      cwd,
      env: environmentFor(options, settings),
      args,
      origin,
      hidden: options.terminal === 'hidden',
      strategy: asked ?? settings.toolStrategies[tool.name] ?? settings.strategy,
      ack: ack?.name,
      limits,
    },
    live: { strategy: typeof strategy === 'object' ? strategy : undefined, ack, onPermission, clock, signal },
  };
}
