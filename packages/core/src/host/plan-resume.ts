import { HcomError } from '../errors.ts';
import { mergeArgs } from '../flags/merge.ts';
import { foldName } from '../mail/names.ts';
import type { Settings } from '../settings.ts';
import {
  findBySession,
  findMember,
  isRunning,
  requireMember,
  type StoredMember,
} from '../store/find-members.ts';
import type { Store } from '../store/store.ts';
import type { Tool } from '../tool.ts';
import type { ResumeOptions } from './launch-options.ts';
import { environmentFor, type LaunchRequest } from './plan-launch.ts';
import { isModule } from './reference.ts';
import type { Resolved, Resolver } from './resolver.ts';
import { findSpec, requireSpec, type SavedSpec } from './saved-spec.ts';

/** Turns a name or a session id into the launch that resumes or forks it. */
export async function planResume(
  type: 'resume' | 'fork',
  target: string,
  options: ResumeOptions,
  { store, settings, resolver }: { store: Store; settings: Settings; resolver: Resolver },
): Promise<{ tool: Resolved<Tool>; request: LaunchRequest }> {
  const env = environmentFor(options, settings);
  const named = await store.read((db) => findMember(db, target));
  const member = named ?? (await store.read((db) => findBySession(db, foldName(target))));
  if (member) await checkResumable(type, member, options, store);

  const sessionId = member?.session_id ?? foldName(target);
  // By its session id, an agent whose saved spec is gone can still be resumed, with the flags given.
  const saved = member && (named ? requireSpec : findSpec)(settings, member.name);
  const known = options.tool ?? saved?.tool;
  for (const candidate of known ? [await resolver.tool(known)] : await resolver.resumable()) {
    const tool = candidate.value;
    if (!tool.sessions)
      throw new HcomError('invalid', `${tool.name} cannot ${type} a session.`, {
        fix: 'Launch a new agent.',
      });
    const session = await tool.sessions.find(sessionId, env, member?.cwd ?? undefined);
    if (!session) continue;
    return {
      tool: candidate,
      request: {
        ...options,
        ...carryOver(tool, saved, options),
        name: type === 'resume' ? (member?.name ?? options.name) : options.name,
        tag: options.tag ?? member?.tag ?? undefined,
        cwd: options.cwd ?? session.cwd,
        origin: { type, sessionId },
        parent: (type === 'fork' ? member?.name : member?.parent) ?? undefined,
      },
    };
  }
  await store.read((db) => requireMember(db, member?.name ?? target));
  throw new HcomError(
    'not-found',
    `The session of ${member?.name} (${sessionId}) is not on this machine any more.`,
    { fix: 'Launch a new agent with that name, and it gets the waiting mail.' },
  );
}

async function checkResumable(
  type: 'resume' | 'fork',
  member: StoredMember,
  options: ResumeOptions,
  store: Store,
): Promise<void> {
  const { name } = member;
  if (!member.session_id)
    throw new HcomError('invalid', `${name} has no session to ${type}.`, {
      fix: 'Launch a new agent instead.',
    });
  if (type === 'fork') return;
  if (options.name !== undefined && foldName(options.name) !== name)
    throw new HcomError('invalid', 'A resumed agent keeps its name.', {
      fix: `To continue as ${options.name}, fork ${name}.`,
    });
  if (await store.read((db) => isRunning(store.backend, db, member)))
    throw new HcomError('conflict', `${name} is already running.`, {
      fix: `Fork it, or end it first with \`hcom-grok kill ${name}\`.`,
    });
}

/** Puts the options of a resume over what the agent's last launch saved. */
function carryOver(tool: Tool, saved: SavedSpec | undefined, options: ResumeOptions): Partial<LaunchRequest> {
  const placed = options.terminal !== undefined || options.headless !== undefined;
  const wasHidden = saved?.terminal === 'hidden';
  // Format 1 saved the config's strategy even for a tool that has none of that name.
  const { strategy } = saved ?? {};
  const unknown =
    strategy &&
    'use' in strategy &&
    !isModule(strategy.use) &&
    !tool.strategies.some(({ name }) => name === strategy.use);
  return {
    args: mergeArgs(tool.flags, saved?.args ?? [], options.args ?? []),
    ...(!placed && { headless: saved?.headless, terminal: wasHidden ? 'hidden' : undefined }),
    wasHidden,
    strategy: options.strategy ?? (unknown ? undefined : strategy),
    ack: options.ack ?? saved?.ack,
    limits: { ...saved?.limits, ...options.limits },
  };
}
