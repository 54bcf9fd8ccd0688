import { endGroups, groupsBelow, newGroupsWith } from './groups.ts';
import { onLines } from './lines.ts';
import { REAPER_MARK } from './marks.ts';
import type { Remains } from './reaper.ts';
import { removeScratch } from './scratch.ts';

/** How long a command can run before its host has reported it. */
const UNREPORTED_SECONDS = 2;

/** The reaper's whole program. Each line from the host replaces the last. */
export async function reapWhenInputEnds(mark: string): Promise<void> {
  let remains: Remains[] = [];
  onLines(process.stdin, (line) => {
    remains = JSON.parse(line);
  });
  await new Promise((resolve) => process.stdin.once('close', resolve));
  const diedAt = performance.now();
  const leaders = remains.flatMap((item) => ('group' in item ? [item.group] : []));
  await endGroups([...leaders, ...(await Promise.all(leaders.map(groupsBelow))).flat()]);
  // An agent can end before this looks, and its host may not have reported its newest command.
  const age = UNREPORTED_SECONDS + (performance.now() - diedAt) / 1000;
  if (leaders.length > 0) await endGroups(await newGroupsWith(`${REAPER_MARK}=${mark}`, age));
  for (const item of remains) if ('folder' in item) removeScratch(item.folder);
}
