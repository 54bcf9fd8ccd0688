import { HcomError } from '../errors.ts';
import type { Mail, Message } from '../mail/message.ts';
import { loadMail, loadStates, type MailState, moveMail } from '../store/deliveries.ts';
import type { Db } from '../store/schema.ts';
import type { Store } from '../store/store.ts';
import { notOwner, ownerOf, type Transaction, topics } from '../store/transaction.ts';
import type { Abortable } from '../util/waiting.ts';

export interface InboxMessage extends Message {
  /** Marks it delivered. Until then it is kept, and the next `inbox()` gives it again. */
  ack(): Promise<void>;
}

export interface InboxOptions extends Abortable {
  /** False ends the loop once no mail is waiting. */
  wait?: boolean;
}

/** A name that this process has joined under. */
export interface Owner {
  readonly name: string;
  readonly left: boolean;
  ack(id: number): Promise<void>;
}

const INBOX_ROUTE = 'inbox';
/** How many waiting messages are read at first. */
const PAGE = 256;

export const mailTopics = (name: string): string[] => [topics.mail(name), topics.changed(name)];

/** The pending mail that can be taken now. A parked message holds back later ones from the same sender. */
export function takeable(states: readonly MailState[]): MailState[] {
  const held = new Set<string>();
  return states.filter(({ state, from }) => {
    if (state === 'parked') held.add(from);
    return state === 'pending' && !held.has(from);
  });
}

export const withoutDelivery = ({
  token,
  state,
  attempts,
  route,
  quiet,
  awaited,
  ...message
}: Mail): Message => message;

/** Yields a joined member's mail, oldest first. Mail that is unacknowledged when the loop ends becomes pending again. */
export async function* readInbox(
  store: Store,
  owner: Owner,
  { signal, wait = true }: InboxOptions,
): AsyncGenerator<InboxMessage> {
  const { name } = owner;
  const unacknowledged = new Set<number>();
  let candidates: MailState[] = [];
  let claimed: Mail | undefined;
  let claiming = false;
  let ended = false;

  const claim = async (tx: Transaction, id: number) => {
    // A claim that seemed to fail may have committed.
    if (claimed || ended || owner.left) return;
    await tx.requireOwnership(name);
    const ids = await moveMail(tx, name, {
      type: 'offered',
      ids: [id],
      from: ['pending'],
      route: INBOX_ROUTE,
    });
    const [mail] = await loadMail(tx.db, name, { ids });
    tx.onCommit(() => {
      candidates.shift();
      claimed = mail;
      if (mail) unacknowledged.add(id);
    });
  };
  const next = async (): Promise<Mail | undefined> => {
    while (!claimed && !ended && !owner.left) {
      if (candidates.length === 0) candidates = await store.read((db) => findTakeable(db, name));
      const [oldest] = candidates;
      if (!oldest) break;
      claiming = true;
      await store.write((tx) => claim(tx, oldest.id));
      claiming = false;
    }
    if (!claimed && (await store.read((db) => ownerOf(db, name))) !== store.backend.ownerId)
      throw notOwner(name);
    return claimed;
  };

  try {
    for (;;) {
      signal?.throwIfAborted();
      const mail = await (wait ? store.until(next, { signal, on: mailTopics(name) }) : next());
      if (!mail) return;
      claimed = undefined;
      const ack = async () => {
        await owner.ack(mail.id);
        unacknowledged.delete(mail.id);
      };
      yield { ...withoutDelivery(mail), ack };
    }
  } catch (error) {
    const expected = error instanceof HcomError && (error.code === 'closed' || owner.left);
    if (!expected) throw error;
  } finally {
    ended = true;
    if (claiming || unacknowledged.size > 0)
      await store.eventually(async (tx) => {
        if (owner.left || (await ownerOf(tx.db, name)) !== tx.backend.ownerId) return;
        await takeBack(tx, name, [...unacknowledged]);
      });
  }
}

/** Reads a growing amount of a member's oldest undelivered mail, until it is `enough` or there is no more. */
async function loadOldest(
  db: Db,
  name: string,
  enough: (states: readonly MailState[]) => boolean,
): Promise<MailState[]> {
  for (let limit = PAGE; ; limit *= 4) {
    const states = await loadStates(db, name, limit);
    if (states.length < limit || enough(states)) return states;
  }
}

/**
 * The oldest mail that can be taken now. Unless that is all of it, it is at least half of what was read, so
 * draining a backlog stays linear however much held or unacknowledged mail stands in front.
 */
export async function findTakeable(db: Db, name: string): Promise<MailState[]> {
  return takeable(await loadOldest(db, name, (states) => takeable(states).length * 2 >= states.length));
}

/** Whether any mail is being offered to the agent, or is about to wake it. It stops reading at the first such mail. */
export async function hasMailInProgress(db: Db, name: string): Promise<boolean> {
  const inProgress = (states: readonly MailState[]) => {
    const waking = states.filter(({ quiet }) => !quiet);
    return takeable(waking).length > 0 || waking.some(({ state }) => state === 'offered');
  };
  return inProgress(await loadOldest(db, name, inProgress));
}

/** Makes offered mail pending again: the given messages, or all that a former owner of the name left. */
export async function takeBack(tx: Transaction, name: string, only?: readonly number[]): Promise<void> {
  const ids = only ?? (await abandoned(tx, name));
  await moveMail(tx, name, { type: 'lost', ids, from: ['offered'], reason: 'it was not acknowledged' });
  await notifyOwner(tx, name);
}

/** Tells whoever owns a name that someone else changed its mail. */
export async function notifyOwner(tx: Transaction, name: string): Promise<void> {
  tx.notify(await ownerOf(tx.db, name), topics.changed(name));
}

async function abandoned({ db }: Transaction, name: string): Promise<number[]> {
  return (await loadStates(db, name)).filter(({ state }) => state === 'offered').map(({ id }) => id);
}

export async function acknowledge(tx: Transaction, name: string, id: number): Promise<void> {
  if ((await moveMail(tx, name, { type: 'delivered', ids: [id] })).length > 0) return;
  if ((await loadMail(tx.db, name, { ids: [id] })).length === 0)
    throw new HcomError('not-found', `Message ${id} was not sent to ${name}.`, {
      fix: 'Use the id in its envelope.',
    });
}
