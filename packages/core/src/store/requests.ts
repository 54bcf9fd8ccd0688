import { decideReply, type FinishedTurn } from '../delivery/replies.ts';
import { HcomError } from '../errors.ts';
import { MAX_BODY_BYTES } from '../mail/message.ts';
import { compiled } from './compiled.ts';
import { findMember, isRunning, liveness } from './find-members.ts';
import { postNotice, postOne } from './post.ts';
import { type Db, OPEN } from './schema.ts';
import type { Transaction } from './transaction.ts';

interface RequestKey {
  message_id: number;
  asked: string;
}

const updateRequest = (db: Db, { message_id, asked }: RequestKey) =>
  db.updateTable('requests').where('message_id', '=', message_id).where('asked', '=', asked).where(OPEN);

/** Ends a request with no reply. An asker that is not waiting in `ask` is told by mail. */
export async function failRequest(tx: Transaction, request: RequestKey, reason: string): Promise<void> {
  const { message_id: id, asked } = request;
  const failed = await updateRequest(tx.db, request)
    .set({ state: 'failed', reason })
    .returning(['asker', 'waiter as host'])
    .executeTakeFirst();
  if (!failed) return;
  tx.log({ type: 'unanswered', member: asked, messageId: id, reason });
  if (await isRunning(tx.backend, tx.db, failed)) return;
  const hops = (await findMember(tx.db, asked))?.hops;
  const notice = await postNotice(
    tx,
    failed.asker,
    `${asked} did not answer your request ${id}: ${reason}.`,
    { replyTo: id, hops },
  );
  await tx.db
    .updateTable('requests')
    .set({ reply_id: notice.id })
    .where('message_id', '=', id)
    .where('asked', '=', asked)
    .execute();
}

const selectAsks = compiled((db) =>
  db
    .selectFrom('requests')
    .select(['asker', 'asked', 'message_id', 'waiter as host'])
    .where(OPEN)
    .where('waiter', 'is not', null),
);

/** Refuses an `ask` that would deadlock: each member in a cycle would wait for the next one to answer. */
export async function refuseDeadlock(
  { db, backend }: Transaction,
  asker: string,
  asked: string,
): Promise<void> {
  if (asker === asked) throw new HcomError('invalid', `${asker} cannot ask itself.`);
  const asks = await selectAsks(db);
  const waits = asks.filter(await liveness(backend, db, asks));
  const blocked = new Set([asked]);
  for (const name of blocked) {
    for (const wait of waits.filter((candidate) => candidate.asker === name)) {
      if (wait.asked === asker)
        throw new HcomError(
          'conflict',
          `${name} is waiting for ${asker} to answer message ${wait.message_id}, so asking ${asked} would block both.`,
          { fix: 'Answer that first.' },
        );
      blocked.add(wait.asked);
    }
  }
}

const selectOwed = compiled((db, agent: string) =>
  db
    .selectFrom('requests')
    .innerJoin('deliveries as request', (join) =>
      join.onRef('request.message_id', '=', 'requests.message_id').on('request.recipient', '=', agent),
    )
    .leftJoin('deliveries as reminder', 'reminder.message_id', 'reminder_id')
    .selectAll('requests')
    .select(['request.state as delivery', 'reminder.state as reminder'])
    .where('asked', '=', agent)
    .where(OPEN)
    .where((eb) => eb.or([eb('request.attempts', '>', 0), eb('request.state', '=', 'delivered')]))
    .orderBy('requests.message_id'),
);

/** Acts on the requests that an agent's turn left open. */
export async function settleRequests(tx: Transaction, agent: string, turn: FinishedTurn): Promise<void> {
  const open = await selectOwed(tx.db, agent);
  const hops = open.length > 0 ? (await findMember(tx.db, agent))?.hops : 0;

  for (const request of open) {
    const { message_id: id, asker, delivery, reminder } = request;
    const awaitsOwn = await awaitsAnswer(tx.db, agent, id);
    const decision = decideReply(
      { id, awaited: request.waiter !== null, delivery, reminder, awaitsOwn },
      turn,
    );
    if (decision.type === 'fail') await failRequest(tx, request, decision.reason);
    else if (decision.type === 'reply' && Buffer.byteLength(turn.text) > MAX_BODY_BYTES)
      await failRequest(tx, request, 'its answer was over 1 MiB');
    else if (decision.type === 'reply')
      await postOne(tx, { from: agent, to: [asker], text: turn.text, replyTo: id, automatic: true });
    else if (decision.type === 'remind') {
      const text = `${asker} still waits for your reply to request ${id}, and cannot see this chat. Send it now:\nhcom-grok send @${asker} --reply-to ${id} -- 'your answer'`;
      const notice = await postNotice(tx, agent, text, { hops: Math.max(0, (hops ?? 0) - 1) });
      await updateRequest(tx.db, request).set({ reminder_id: notice.id }).execute();
    }
  }
}

const selectAwaited = compiled((db, agent: string, after: number) =>
  db
    .selectFrom('requests')
    .leftJoin('deliveries', (join) =>
      join.onRef('deliveries.message_id', '=', 'reply_id').on('recipient', '=', agent),
    )
    .select('asked')
    .where('asker', '=', agent)
    .where('requests.message_id', '>', after)
    .where((eb) => eb.or([OPEN, eb('deliveries.state', '=', 'pending')])),
);

/** Whether the agent made a request after that message, and has not yet been given the outcome. */
const awaitsAnswer = async (db: Db, agent: string, after: number) =>
  (await selectAwaited(db, agent, after)).length > 0;
