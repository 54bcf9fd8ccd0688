import { sql } from 'kysely';
import type { Backend } from './backend.ts';
import { compiled } from './compiled.ts';
import { liveness, type StoredMember } from './find-members.ts';
import { HOST_LOST, hasLostMark, LOST_MARK, withLostMark, withoutLostMark } from './lost-mark.ts';
import type { Db } from './schema.ts';
import { publish } from './subscriptions.ts';
import type { Transaction } from './transaction.ts';

// A host that is killed cannot say that its members stopped, so whichever process notices says it instead.
// `host` and `status` are left as they are, because a host that was only cut off comes back as the owner.

type Hosted = Pick<StoredMember, 'name' | 'host' | 'status' | 'reason'>;

/** Whether the log says that the member runs while its host is gone, or the other way round. */
const isUnpublished = ({ host, status, reason }: Hosted, running: boolean): boolean =>
  host !== null && status !== 'stopped' && running === hasLostMark(reason);

const selectHosted = compiled((db) =>
  db.selectFrom('members').select(['name', 'host', 'status', 'reason']).where('host', 'is not', null),
);

/**
 * The members whose host has gone, or has come back, since that was last published. Only a host itself reports
 * its return, because for a while after PostgreSQL restarts, a dead host's lease counts again.
 */
export async function findHostChanges(
  backend: Backend,
  db: Db,
): Promise<{ member: Hosted; running: boolean }[]> {
  const members = await selectHosted(db);
  const isRunning = await liveness(backend, db, members);
  return members
    .map((member) => ({ member, running: isRunning(member) }))
    .filter(
      ({ member, running }) =>
        isUnpublished(member, running) && (!running || member.host === backend.ownerId),
    );
}

/** Publishes that the member stopped with its host, or that it is back. Does nothing if the log already says so. */
export async function publishHostChange(tx: Transaction, member: Hosted, running: boolean): Promise<void> {
  if (!isUnpublished(member, running)) return;
  const reason = (running ? withoutLostMark : withLostMark)(member.reason);
  await tx.db.updateTable('members').set({ reason }).where('name', '=', member.name).execute();
  const state = running
    ? { status: member.status, reason: reason ?? undefined }
    : { status: 'stopped' as const, reason: HOST_LOST };
  await publish(tx, [{ type: 'status', member: member.name, ...state }]);
}

const selectInterest = compiled((db, host: string) =>
  db
    .selectFrom('subscriptions')
    .select('member')
    .unionAll(
      db
        .selectFrom('members')
        .select('name as member')
        .where('host', '=', host)
        .where('reason', 'like', `${LOST_MARK}%`),
    )
    .limit(sql.lit(1)),
);

/** Whether a process that does not follow the log should look anyway: someone subscribes, or it was reported lost. */
export const hostChangesMatter = async (db: Db, host: string): Promise<boolean> =>
  (await selectInterest(db, host)).length > 0;
