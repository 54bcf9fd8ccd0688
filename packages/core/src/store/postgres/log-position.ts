import { sql } from 'kysely';
import type { Db } from '../schema.ts';

/** A reading that this process was slow to receive places the call too early, so the better of two is used. */
const READINGS = 2;

/**
 * The log's position at the moment of the call. A query reaches the server too late to tell, so this works back
 * from the server's clock. It can be early by the time that an answer takes to arrive, and is never late.
 */
export async function logPosition(db: Db): Promise<number> {
  const called = performance.now();
  let calledOnServer = 0;
  for (let reading = 0; reading < READINGS; reading++) {
    const clock = sql<{ now: number }>`select extract(epoch from clock_timestamp())::float8 * 1000 as now`;
    const [{ now } = { now: 0 }] = (await clock.execute(db)).rows;
    calledOnServer = Math.max(calledOnServer, now - (performance.now() - called));
  }
  const before = await db
    .selectFrom('events')
    .select('id')
    .where('at', '<', Math.floor(calledOnServer))
    .orderBy('id', 'desc')
    .limit(1)
    .executeTakeFirst();
  return before?.id ?? 0;
}
