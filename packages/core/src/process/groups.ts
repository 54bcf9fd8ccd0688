import { setTimeout as sleep } from 'node:timers/promises';
import { DETACHED_MARK } from './marks.ts';
import { processTable } from './process-table.ts';

const GRACE_MS = 2000;

/** Returns whether the group still exists. */
export function signalGroup(leader: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-leader, signal);
  } catch {
    return false;
  }
}

const DETACHED = `${DETACHED_MARK}=1`;

/**
 * The process groups that a process's descendants lead, leaving out other hosts. Agents run each shell
 * command in a group of its own.
 */
export async function groupsBelow(root: number): Promise<number[]> {
  const table = processTable();
  const childrenOf = await table.children();
  const descendants = (skipped: ReadonlySet<number>) => {
    const family = [root];
    for (const pid of family) family.push(...childrenOf(pid).filter((child) => !skipped.has(child)));
    return family.slice(1);
  };
  const detached = await table.having(DETACHED, descendants(new Set()));
  return descendants(detached).filter((pid) => signalGroup(pid, 0));
}

/** The groups whose leader has this variable and is young. An older one may be a server that should outlive its agent. */
export async function newGroupsWith(variable: string, seconds: number): Promise<number[]> {
  const table = processTable();
  return [...(await table.having(variable, await table.youngerThan(seconds)))];
}

/** Asks the groups to end, and kills those that have not after a grace period. */
export async function endGroups(leaders: readonly number[]): Promise<void> {
  // A host that was seen between its fork and its exec did not have its mark yet.
  const detached = await processTable().having(DETACHED, leaders);
  await Promise.all(leaders.filter((leader) => !detached.has(leader)).map(endGroup));
}

/** Waits for the whole group, because a wrapper often ends before the program that it started. */
export async function endGroup(leader: number): Promise<void> {
  const deadline = performance.now() + GRACE_MS;
  for (let living = signalGroup(leader, 'SIGTERM'); living; living = signalGroup(leader, 0)) {
    if (performance.now() > deadline) return void signalGroup(leader, 'SIGKILL');
    await sleep(5);
  }
}

/** Ends a process with its group, and then the commands that it was running. */
export async function endWithCommands(leader: number): Promise<void> {
  const commands = await groupsBelow(leader);
  await endGroup(leader);
  await endGroups(commands);
}
