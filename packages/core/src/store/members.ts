import { hostname } from 'node:os';
import type { Updateable } from 'kysely';
import { HcomError } from '../errors.ts';
import type { Status } from '../events.ts';
import { compiled } from './compiled.ts';
import { findBySession, findMember, isRunning } from './find-members.ts';
import { publishHostChange } from './lost-hosts.ts';
import type { Db, MemberRow } from './schema.ts';
import { publish } from './subscriptions.ts';
import { type Transaction, topics } from './transaction.ts';

export type MemberPatch = Updateable<MemberRow>;

export const updateMember = compiled((db, name: string, patch: MemberPatch) =>
  db.updateTable('members').set(patch).where('name', '=', name),
);

/** Makes this process the owner of a name that is new or whose owner is gone. The name's waiting mail is kept. */
export async function takeName(
  tx: Transaction,
  name: string,
  patch: MemberPatch & { status: Status },
): Promise<void> {
  const { db, backend } = tx;
  const previous = await findMember(db, name);
  if (previous && (await isRunning(backend, db, previous)))
    throw new HcomError('conflict', `"${name}" is already running.`, {
      fix: `Choose another name, or end it first with \`hcom-grok kill ${name}\`.`,
    });
  await refuseTag(db, name);
  if (patch.tag && (patch.tag === name || (await findMember(db, patch.tag)))) throw nameAndTag(patch.tag);
  const holder = patch.session_id ? await findBySession(db, patch.session_id) : undefined;
  if (holder && holder.name !== name)
    throw new HcomError('conflict', `That session belongs to "${holder.name}".`, {
      fix: 'Resume it by that name.',
    });

  if (previous) await publishHostChange(tx, previous, false);
  // A command that was meant for an earlier agent of this name must not reach this one.
  await db.deleteFrom('commands').where('member', '=', name).where('host', '=', backend.ownerId).execute();
  if (previous?.host && previous.host !== backend.ownerId) {
    // The earlier host may be alive but cut off from the store. It will find this command when it reconnects.
    if (previous.tool !== null) await queueCommand(tx, name, previous.host, { type: 'stop' });
    tx.notify(previous.host, topics.changed(name));
  }

  const row = { host: backend.ownerId, machine: hostname(), reason: null, ...patch };
  await db
    .insertInto('members')
    .values({ ...row, name })
    .onConflict((conflict) => conflict.column('name').doUpdateSet(row))
    .execute();
  await publish(tx, [{ type: 'status', member: name, status: patch.status }]);
}

const nameAndTag = (word: string) =>
  new HcomError('conflict', `"${word}" would be both a name and a tag.`, { fix: 'Choose another.' });

async function refuseTag(db: Db, name: string): Promise<void> {
  if (await db.selectFrom('members').select('name').where('tag', '=', name).limit(1).executeTakeFirst())
    throw nameAndTag(name);
}

/** Leaves a command for the host of an agent, and returns its id. */
export async function queueCommand(
  tx: Transaction,
  member: string,
  host: string,
  command: object,
): Promise<number> {
  tx.notify(host, topics.commands);
  const row = { member, host, command: JSON.stringify(command), at: tx.now };
  return (await tx.db.insertInto('commands').values(row).returning('id').executeTakeFirstOrThrow()).id;
}

/** Gives a sender an inbox, so that it can be answered. */
export async function ensureMember(tx: Transaction, name: string): Promise<void> {
  await refuseTag(tx.db, name);
  await tx.db
    .insertInto('members')
    .values({ name, status: 'stopped' })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}
