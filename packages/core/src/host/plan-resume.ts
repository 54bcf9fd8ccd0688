import { ACK_POLICIES } from '../delivery/ack-policy.ts';
import { HcomError } from '../errors.ts';
import { foldName } from '../mail/names.ts';
import type { Settings } from '../settings.ts';
import { findBySession, findMember, isRunning, requireMember, type StoredMember } from '../store/members.ts';
import type { Store } from '../store/store.ts';
import type { Tool } from '../tool.ts';
import type { LaunchOptions, LaunchPlan, ResumeOptions } from './launch-options.ts';
import { environmentFor } from './plan-launch.ts';
import { loadLaunch, type SavedLaunch } from './saved-launch.ts';
import type { Toolbox } from './toolbox.ts';

export interface Relaunch {
  tool: Tool;
  options: LaunchOptions & Pick<LaunchPlan, 'origin' | 'parent'>;
}

/** Turns a name or a session id into the launch that resumes or forks it. */
export async function planResume(
  type: 'resume' | 'fork',
  target: string,
  options: ResumeOptions,
  { store, settings, tools }: { store: Store; settings: Settings; tools: Toolbox },
): Promise<Relaunch> {
  const env = environmentFor(options, settings);
  const named = await store.read((db) => findMember(db, target));
  const member = named ?? (await store.read((db) => findBySession(db, foldName(target))));
  if (member) await checkResumable(type, member, options, store);

  const sessionId = member?.session_id ?? foldName(target);
  const saved = member && savedLaunchOf(member, settings, named !== undefined);
  const candidates = options.tool
    ? [options.tool]
    : saved
      ? [await tools.load(saved.tool)]
      : await tools.resumable();
  for (const tool of candidates) {
    if (!tool.sessions)
      throw new HcomError('invalid', `${tool.name} cannot ${type} a session.`, {
        fix: 'Launch a new agent.',
      });
    const session = await tool.sessions.find(sessionId, env, member?.cwd ?? undefined);
    if (!session) continue;
    const placed = options.terminal !== undefined || options.headless !== undefined;
    return {
      tool,
      options: {
        ...options,
        name: type === 'resume' ? (member?.name ?? options.name) : options.name,
        tag: options.tag ?? member?.tag ?? undefined,
        cwd: options.cwd ?? session.cwd,
        args: tool.sessions.mergeArgs(saved?.args ?? [], options.args ?? []),
        headless: placed ? options.headless : saved?.headless,
        strategy: options.strategy ?? tool.strategies.find(({ name }) => name === saved?.strategy)?.name,
        ack: options.ack ?? ACK_POLICIES[saved?.ack ?? '']?.(),
        origin: { type, sessionId },
        parent: (type === 'fork' ? member?.name : member?.parent) ?? null,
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

/** By its session id, an agent whose saved launch is gone can still be resumed, with the flags given. */
function savedLaunchOf(member: StoredMember, settings: Settings, required: boolean): SavedLaunch | undefined {
  try {
    return loadLaunch(settings, member.name);
  } catch (error) {
    if (required) throw error;
  }
}
