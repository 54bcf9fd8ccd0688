import { endGroups, groupsBelow, newGroupsWith } from './groups.ts';
import { REAPER_MARK } from './marks.ts';
import type { CleanupTarget } from './reaper.ts';
import { removeScratch } from './scratch.ts';

/** How long a command can run before its host has reported it. */
const UNREPORTED_SECONDS = 2;

/** Ends and removes what a dead host left. It runs in a process that starts when the host dies. */
export async function reap(mark: string, targets: readonly CleanupTarget[]): Promise<void> {
  const leaders = targets.flatMap((item) => ('group' in item ? [item.group] : []));
  await endGroups([...leaders, ...(await Promise.all(leaders.map(groupsBelow))).flat()]);
  // An agent may have ended before its commands were listed above, and its host may not have reported the
  // newest one. The uptime is the time since the host died, Node's own start-up included.
  const age = UNREPORTED_SECONDS + process.uptime();
  if (leaders.length > 0) await endGroups(await newGroupsWith(`${REAPER_MARK}=${mark}`, age));
  for (const item of targets) if ('folder' in item) removeScratch(item.folder);
}
