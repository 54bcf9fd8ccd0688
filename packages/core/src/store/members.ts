import { hostname } from 'node:os';
import type { Selectable, Updateable } from 'kysely';
import { HcomError } from '../errors.ts';
import type { Status, Usage } from '../events.ts';
import { foldName, inventName, unknownName } from '../mail/names.ts';
import type { Backend } from './backend.ts';
import { compiled } from './compiled.ts';
import { type Db, type MemberRow, UNDELIVERED } from './schema.ts';
import { type Transaction, topics } from './transaction.ts';

export type StoredMember = Selectable<MemberRow>;
export type MemberPatch = Updateable<MemberRow>;

export interface MemberInfo {
  name: string;
  /** Null for a person or a program. */
  tool: string | null;
  tag: string | null;
  status: Status;
  /** Why it is blocked or stopped, or else why its mail waits. */
  reason: string | null;
  /** All undelivered mail, parked mail included. */
  pending: number;
  parked: number;
  route: string | null;
  routeReason: string | null;
  sessionId: string | null;
  cwd: string | null;
  /** The agent that it was forked from. */
  parent: string | null;
  machine: string | null;
  usage: Usage;
}

export const findMember = (db: Db, name: string): Promise<StoredMember | undefined> =>
  db.selectFrom('members').selectAll().where('name', '=', foldName(name)).executeTakeFirst();

export const updateMember = compiled((db, name: string, patch: MemberPatch) =>
  db.updateTable('members').set(patch).where('name', '=', name),
);

export const findBySession = (db: Db, id: string): Promise<StoredMember | undefined> =>
  db.selectFrom('members').selectAll().where('session_id', '=', id).executeTakeFirst();

export async function requireMember(db: Db, name: string): Promise<StoredMember> {
  const member = await findMember(db, name);
  if (!member) throw unknownName(foldName(name), await knownNames(db));
  return member;
}

export async function knownNames(db: Db): Promise<string[]> {
  const members = await db.selectFrom('members').select(['name', 'tag']).execute();
  return members.flatMap(({ name, tag }) => (tag ? [name, tag] : [name]));
}

export const freeName = async (db: Db): Promise<string> => inventName(new Set(await knownNames(db)));

/** Tells, for any of these members, whether its owner lives. */
export async function liveness(
  backend: Backend,
  db: Db,
  members: readonly Pick<StoredMember, 'host'>[],
): Promise<(member: Pick<StoredMember, 'host'>) => boolean> {
  const hosts = [...new Set(members.flatMap(({ host }) => host ?? []))];
  const living = hosts.length > 0 ? await backend.living(hosts, db) : undefined;
  return ({ host }) => host !== null && living?.has(host) === true;
}

export const isRunning = async (
  backend: Backend,
  db: Db,
  member: Pick<StoredMember, 'host'>,
): Promise<boolean> => (await liveness(backend, db, [member]))(member);

/** Makes this process the owner of a name that is new or whose owner is gone. Waiting mail stays. */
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

  // A command that was meant for an earlier agent of this name must not reach this one.
  await db.deleteFrom('commands').where('member', '=', name).where('host', '=', backend.host).execute();
  if (previous?.host && previous.host !== backend.host) {
    // Its host may only be cut off, and then finds this when it returns.
    if (previous.tool !== null) await queueCommand(tx, name, previous.host, { type: 'stop' });
    tx.ring(previous.host, topics.changed(name));
  }

  const row = { host: backend.host, machine: hostname(), reason: null, ...patch };
  await db
    .insertInto('members')
    .values({ ...row, name })
    .onConflict((conflict) => conflict.column('name').doUpdateSet(row))
    .execute();
  tx.log({ type: 'status', member: name, status: patch.status });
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
  tx.ring(host, topics.commands);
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

export async function listMembers(backend: Backend, db: Db, name?: string): Promise<MemberInfo[]> {
  let members = db.selectFrom('members').selectAll().orderBy('name');
  let waiting = db
    .selectFrom('deliveries')
    .select(({ fn }) => [
      'recipient',
      'state',
      fn.countAll<number>().as('count'),
      fn.max('reason').as('reason'),
    ])
    .where(UNDELIVERED)
    .groupBy(['recipient', 'state']);
  if (name !== undefined) {
    members = members.where('name', '=', name);
    waiting = waiting.where('recipient', '=', name);
  }
  const rows = await members.execute();
  const running = await liveness(backend, db, rows);
  const infos = new Map(rows.map((row) => [row.name, describe(row, running(row))]));
  for (const { recipient, state, count, reason } of await waiting.execute()) {
    const info = infos.get(recipient);
    if (!info) continue;
    info.pending += count;
    if (state !== 'parked') continue;
    info.parked = count;
    if (info.status !== 'blocked') info.reason = `parked: ${reason}`;
  }
  return [...infos.values()];
}

function describe(row: StoredMember, running: boolean): MemberInfo {
  return {
    name: row.name,
    tool: row.tool,
    tag: row.tag,
    status: running ? row.status : 'stopped',
    reason: running || row.host === null ? row.reason : 'its host ended without notice',
    pending: 0,
    parked: 0,
    route: row.route,
    routeReason: row.route_reason,
    sessionId: row.session_id,
    cwd: row.cwd,
    parent: row.parent,
    machine: row.machine,
    usage: { inputTokens: row.input_tokens, outputTokens: row.output_tokens },
  };
}
