import type { EndedTurn } from '../agent/conversation.ts';
import type { Limits } from './clock.ts';

/** A run of turns that failed because of the model's API. */
export interface Outage {
  readonly error: string;
  readonly failures: number;
  readonly failedAt: number;
  readonly retryAt: number;
}

/** The outage after one more turn has ended. An interrupt says nothing about the API. */
export function outageAfter(
  outage: Outage | undefined,
  turn: EndedTurn,
  now: number,
  { backoffMs, outageMs }: Limits,
): Outage | undefined {
  if (turn.outcome === 'interrupted') return outage;
  if (!turn.outage) return undefined;
  const failures = (outage?.failures ?? 0) + 1;
  const error = turn.error?.replace(/\s+/g, ' ').slice(0, 300) ?? 'no cause given';
  return {
    error,
    failures,
    failedAt: now,
    retryAt: now + Math.min(backoffMs * 2 ** (failures - 1), outageMs),
  };
}

export const describeOutage = ({ error }: Outage): string => `its model's API is failing (${error})`;
