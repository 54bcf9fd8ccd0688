import { HcomError } from '../errors.ts';
import { EVERYONE, SYSTEM, USER, unknownName } from '../mail/names.ts';
import { chunks, compiled } from './compiled.ts';
import { knownNames, liveness, type StoredMember } from './find-members.ts';
import type { Db } from './schema.ts';
import type { Transaction } from './transaction.ts';

export type Addressee = Pick<StoredMember, 'name' | 'tool' | 'host' | 'hops'>;

/** The members that some sends mention, by name or by group. */
export interface Directory {
  named: ReadonlyMap<string, Addressee>;
  /** The members that each tag, or `all`, reaches now. */
  groups: ReadonlyMap<string, Addressee[]>;
  /** Every name and tag, loaded only to suggest one. */
  known: readonly string[];
}

const addressees = (db: Db) => db.selectFrom('members').select(['name', 'tool', 'host', 'hops']);
const selectNamed = compiled((db, names: string[]) => addressees(db).where('name', 'in', names));

export async function loadDirectory(
  { db, backend }: Transaction,
  mentioned: ReadonlySet<string>,
): Promise<Directory> {
  const named = new Map<string, Addressee>();
  for (const names of chunks([...mentioned]))
    for (const member of await selectNamed(db, names)) named.set(member.name, member);

  const groups = new Map<string, Addressee[]>();
  let unknown = false;
  for (const group of mentioned) {
    if (named.has(group) || group === SYSTEM) continue;
    const members = addressees(db);
    const candidates = await (group === EVERYONE ? members : members.where('tag', '=', group))
      .orderBy('name')
      .execute();
    const running = await liveness(backend, db, candidates);
    // A stopped agent is skipped, because the mail would be stale when it resumes. A program that is not running
    // is included, because it may only be between two calls of `listen`.
    const reached = candidates.filter(
      (member) => running(member) || (member.tool === null && member.name !== USER),
    );
    if (candidates.length > 0) groups.set(group, reached);
    else unknown = true;
  }
  return { named, groups, known: unknown ? await knownNames(db) : [] };
}

/** Everyone that the addresses stand for, once each. One bad address fails them all. */
export function resolveAddresses(
  addresses: readonly string[],
  sender: string,
  directory: Directory,
): Addressee[] {
  const recipients = new Map<string, Addressee>();
  for (const address of addresses)
    for (const member of resolveAddress(address, sender, directory)) recipients.set(member.name, member);
  return [...recipients.values()];
}

function resolveAddress(address: string, sender: string, directory: Directory): Addressee[] {
  if (address === SYSTEM)
    throw new HcomError('invalid', `"${SYSTEM}" only sends notices, and reads no mail.`);
  const member = directory.named.get(address);
  if (member) return [member];
  const group = directory.groups.get(address)?.filter(({ name }) => name !== sender);
  if (!group) throw unknownName(address, directory.known);
  if (group.length === 0)
    throw new HcomError('not-found', `Nobody else in @${address} is running.`, {
      fix: 'Send to a name, and the mail will wait.',
    });
  return group;
}
