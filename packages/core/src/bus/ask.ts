import { HcomError } from '../errors.ts';
import { notRunning } from '../host/commands.ts';
import { checkMessage, type Message } from '../mail/message.ts';
import { compiled } from '../store/compiled.ts';
import { moveMail, parkedError, requireMessage } from '../store/deliveries.ts';
import { isRunning, requireMember } from '../store/find-members.ts';
import type { NewMessage } from '../store/plan-send.ts';
import { postOne } from '../store/post.ts';
import { failRequest, refuseDeadlock } from '../store/requests.ts';
import type { Db } from '../store/schema.ts';
import type { Store } from '../store/store.ts';
import type { Abortable } from '../util/waiting.ts';
import { takeBack } from './inbox.ts';

export interface Asker {
  name: string;
  /** The asker is an agent, so its host acknowledges the reply once the model has seen it printed. */
  hosted: boolean;
}

const selectRequest = compiled((db, id: number) =>
  db
    .selectFrom('requests')
    .innerJoin('deliveries', 'deliveries.message_id', 'requests.message_id')
    .select(['requests.state', 'requests.reason', 'reply_id'])
    .select(['deliveries.state as delivery', 'deliveries.reason as held'])
    .where('requests.message_id', '=', id),
);
const findRequest = async (db: Db, id: number) => (await selectRequest(db, id))[0];

/** Sends a request to one member, and waits for the reply to that very message. */
export async function ask(
  store: Store,
  asker: Asker,
  to: string,
  text: string,
  { signal, ...options }: Abortable & Pick<NewMessage, 'thread' | 'key'>,
): Promise<Message> {
  checkMessage(text, options);
  signal?.throwIfAborted();
  const isStoppedAgent = async (db: Db) => {
    const member = await requireMember(db, to);
    return member.tool !== null && !(await isRunning(store.backend, db, member));
  };
  // A reply is reserved for this call only while this process is registered as alive.
  await store.register();
  const { id } = await store.write(
    async (tx) => {
      if (await isStoppedAgent(tx.db)) throw notRunning(to);
      await refuseDeadlock(tx, asker.name, to);
      return postOne(tx, { ...options, from: asker.name, to: [to], text, intent: 'request', awaited: true });
    },
    { durable: true },
  );

  const replied = async (db: Db) => {
    let request = await findRequest(db, id);
    if (request?.state === 'open') {
      if (request.delivery === 'parked') throw parkedError(id, to, request.held);
      if (!(await isStoppedAgent(db))) return;
      // It may have answered just before it stopped.
      request = await findRequest(db, id);
    }
    if (request?.state === 'answered' && request.reply_id) return requireMessage(db, request.reply_id);
    if (request?.state === 'open')
      throw new HcomError('stopped', `${to} stopped before it answered message ${id}.`, {
        fix: 'Resume it and ask again.',
      });
    throw new HcomError('unanswered', `${to} did not answer message ${id}: ${request?.reason}.`);
  };
  try {
    const reply = await store.until(() => store.read(replied), { signal });
    if (!asker.hosted)
      await store.eventually((tx) => moveMail(tx, asker.name, { type: 'delivered', ids: [reply.id] }));
    return reply;
  } catch (error) {
    await giveUp(store, asker.name, to, id);
    throw error;
  }
}

/** Ends the request. A reply that came too late for its `ask` becomes ordinary mail. */
function giveUp(store: Store, asker: string, asked: string, id: number): Promise<void> {
  return store.eventually(async (tx) => {
    await failRequest(tx, { message_id: id, asked }, `${asker} stopped waiting`);
    const replyId = (await findRequest(tx.db, id))?.reply_id;
    if (replyId) await takeBack(tx, asker, [replyId]);
  });
}
