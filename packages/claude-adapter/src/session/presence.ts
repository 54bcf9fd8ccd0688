import { type FSWatcher, watch } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type Env, type Hold, logError, parseJson, readText } from 'hcom-grok/adapter';
import * as v from 'valibot';
import { claudeHome } from '../home.ts';

const Presence = v.object({
  /** `shell` is idle with a command in the background. There is none until the composer is drawn. */
  status: v.optional(v.string()),
  waitingFor: v.optional(v.string()),
  messagingSocketPath: v.optional(v.string()),
});
export type Presence = v.InferOutput<typeof Presence>;

/** What Claude's own word adds to its transcript. */
export function holdFor(presence: Presence | undefined, onlySubagents: boolean): Hold | undefined {
  if (!presence?.status) return { status: 'starting' };
  if (presence.status === 'waiting')
    return { status: 'blocked', reason: presence.waitingFor ?? 'dialog open' };
  return presence.status === 'busy' && !onlySubagents ? { status: 'busy' } : undefined;
}

const pathOf = (pid: number, env: Env) => join(claudeHome(env), 'sessions', `${pid}.json`);

/** What a running Claude says about itself. Undefined while the file is missing or half written. */
export function readPresence(pid: number, env: Env): Presence | undefined {
  try {
    return parseJson(Presence, readText(pathOf(pid, env)) ?? '');
  } catch (error) {
    return logError("reading Claude's status")(error);
  }
}

/** Undefined if the folder cannot be watched, or is not there yet. */
export function watchPresence(pid: number, env: Env, onChange: () => void): FSWatcher | undefined {
  const path = pathOf(pid, env);
  try {
    return watch(dirname(path), (_, file) => file === basename(path) && onChange()).on(
      'error',
      logError("watching Claude's status"),
    );
  } catch {
    return undefined;
  }
}
