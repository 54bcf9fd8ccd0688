import { sql } from 'kysely';
import type { Db } from '../schema.ts';

/** If this process is slow to receive a clock reading, the estimate is too early. So the later of two is used. */
const READINGS = 2;

/**
 * The log's position at the moment of the call. More events may be written before a query reaches the server, so
 * this estimates the time of the call on the server's clock, and finds the last event before it. The estimate can
 * be early by as long as a response takes to arrive, and is never late.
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
