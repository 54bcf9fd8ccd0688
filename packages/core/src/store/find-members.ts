import type { Selectable } from 'kysely';
import type { Status, Usage } from '../events.ts';
import { foldName, inventName, unknownName } from '../mail/names.ts';
import type { Backend } from './backend.ts';
import { compiled } from './compiled.ts';
import { HOST_LOST, withoutLostMark } from './lost-mark.ts';
import { type Db, type MemberRow, UNDELIVERED } from './schema.ts';

export type StoredMember = Selectable<MemberRow>;

export interface MemberInfo {
  name: string;
  /** Null for a person or a program. */
  tool: string | null;
  tag: string | null;
  status: Status;
  /** Why it is blocked or stopped. If it is neither, why its mail is waiting. */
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

const selectMember = compiled((db, name: string) =>
  db.selectFrom('members').selectAll().where('name', '=', name),
);

export const findMember = async (db: Db, name: string): Promise<StoredMember | undefined> =>
  (await selectMember(db, foldName(name)))[0];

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

/** Returns a function that says whether the process that owns one of these members is alive. */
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

/** A member's status alone. Unlike `listMembers`, this does not count its mail, so a waiter can call it often. */
export async function statusOf(backend: Backend, db: Db, name: string): Promise<Status> {
  const member = await requireMember(db, name);
  return (await isRunning(backend, db, member)) ? member.status : 'stopped';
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
    reason: running || row.host === null ? withoutLostMark(row.reason) : HOST_LOST,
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
