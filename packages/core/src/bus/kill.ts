import { HcomError, hasCode } from '../errors.ts';
import { runningHere, stopHere } from '../host/roster.ts';
import { EVERYONE, foldName } from '../mail/names.ts';
import type { Settings } from '../settings.ts';

export const isMeant = (target: string, { name, tag }: { name: string; tag: string | null }): boolean =>
  [name, tag, EVERYONE].includes(foldName(target));

/**
 * Ends the agents on this machine that the targets stand for, after the store failed with `error`. It then
 * throws, unless the targets cannot stand for any other agent.
 */
export async function killWithoutStore(
  settings: Settings,
  targets: readonly string[],
  error: unknown,
): Promise<string[]> {
  if (!hasCode(error, 'store', 'config')) throw error;
  const doomed = runningHere(settings).filter((agent) => targets.some((target) => isMeant(target, agent)));
  if (doomed.length === 0) throw error;
  await Promise.all(doomed.map(stopHere));
  const names = doomed.map(({ name }) => name).sort();
  // On a server, a tag may also stand for agents on other machines.
  const isSettled = (target: string) =>
    settings.postgres ? names.includes(foldName(target)) : doomed.some((agent) => isMeant(target, agent));
  if (targets.every(isSettled)) return names;
  const problem = `Ended ${names.join(', ')}, but could not look for others. ${error.problem}`;
  throw new HcomError(error.code, problem, { fix: error.fix, cause: error });
}
