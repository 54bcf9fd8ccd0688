import type { Insertable } from 'kysely';
import { HcomError } from '../errors.ts';
import { SYSTEM, USER } from '../mail/names.ts';
import { randomToken } from '../mail/token.ts';
import { chunks, compiled } from './compiled.ts';
import { type NewMessage, planSend, type SendPlan } from './plan-send.ts';
import { type DeliveryRow, flag, type MessageRow, type RequestRow } from './schema.ts';
import { keyOf, loadContext, loadOriginals } from './send-context.ts';
import { type Transaction, topics } from './transaction.ts';

export interface StoredMessage {
  id: number;
  to: string[];
}

const insertMessages = compiled((db, rows: Insertable<MessageRow>[]) =>
  db.insertInto('messages').values(rows).returning('id'),
);
const insertDeliveries = compiled((db, rows: DeliveryRow[]) => db.insertInto('deliveries').values(rows));
const insertRequests = compiled((db, rows: Insertable<RequestRow>[]) =>
  db.insertInto('requests').values(rows),
);

/** Stores many messages with a handful of statements. A draft that is refused does not affect the others. */
export async function post(
  tx: Transaction,
  drafts: readonly NewMessage[],
): Promise<(StoredMessage | HcomError)[]> {
  const context = await loadContext(tx, drafts);
  const originals = await loadOriginals(tx, drafts);
  const planned: { plan: SendPlan; posted: StoredMessage }[] = [];

  const outcomes = drafts.map((draft) => {
    const original = draft.key === undefined ? undefined : originals.get(keyOf(draft.from, draft.key));
    if (original) {
      // A tag's members may have changed since the first send, so only addresses that are names are compared.
      const reached = (to: string) => !context.directory.named.has(to) || original.to.includes(to);
      if (original.text === draft.text && draft.to.every(reached)) return original;
      return new HcomError(
        'conflict',
        `The key ${JSON.stringify(draft.key)} was already used for another message.`,
        { fix: 'Use a new key for each.' },
      );
    }
    try {
      const plan = planSend(draft, context);
      const posted = { id: 0, to: plan.deliveries.map(({ to }) => to.name), text: draft.text };
      planned.push({ plan, posted });
      if (draft.key !== undefined) originals.set(keyOf(draft.from, draft.key), posted);
      if (plan.answers.length > 0)
        context.requests = context.requests.filter((open) => !plan.answers.includes(open));
      return posted;
    } catch (error) {
      if (error instanceof HcomError) return error;
      throw error;
    }
  });
  for (const batch of chunks(planned)) await insert(tx, batch);
  return outcomes;
}

export async function postOne(tx: Transaction, draft: NewMessage): Promise<StoredMessage> {
  const [outcome] = await post(tx, [draft]);
  if (!outcome || outcome instanceof HcomError) throw outcome;
  return outcome;
}

/** Mail from the bus itself. */
export const postNotice = (
  tx: Transaction,
  to: string,
  text: string,
  more: Partial<NewMessage> = {},
): Promise<StoredMessage> => postOne(tx, { from: SYSTEM, to: [to], text, hops: 0, ...more });

async function insert(
  tx: Transaction,
  batch: readonly { plan: SendPlan; posted: StoredMessage }[],
): Promise<void> {
  const messages = batch.map(({ plan, plan: { draft } }) => ({
    sender: draft.from,
    body: Buffer.from(draft.text),
    intent: draft.intent ?? 'inform',
    thread: plan.thread,
    reply_to: plan.replyTo,
    key: draft.key ?? null,
    hops: plan.hops,
    automatic: flag(draft.automatic),
    quiet: flag(plan.quiet),
    at: tx.now,
  }));
  const inserted = await insertMessages(tx.db, messages);
  // The database assigns ids in row order, but may return them in any order.
  const ids = inserted.map(({ id }) => id).sort((a, b) => a - b);

  const deliveries = [];
  const requests = [];
  for (const [index, { plan, posted }] of batch.entries()) {
    const { from, intent = 'inform', awaited } = plan.draft;
    posted.id = ids[index] as number;
    const message_id = posted.id;
    tx.log({ type: 'message', member: from, messageId: message_id, to: posted.to, intent });
    for (const { to, state, route, reason } of plan.deliveries) {
      const attempts = flag(state === 'offered');
      deliveries.push({
        message_id,
        recipient: to.name,
        state,
        token: randomToken(),
        attempts,
        route,
        reason,
      });
      if (intent === 'request')
        requests.push({
          message_id,
          asker: from,
          asked: to.name,
          state: 'open' as const,
          waiter: awaited ? tx.backend.ownerId : null,
        });
      tx.notify(to.host, topics.mail(to.name));
    }
  }
  for (const rows of chunks(deliveries)) await insertDeliveries(tx.db, rows);
  for (const rows of chunks(requests)) await insertRequests(tx.db, rows);
  for (const { plan, posted } of batch) {
    for (const { id, asked } of plan.answers)
      await tx.db
        .updateTable('requests')
        .set({ state: 'answered', reply_id: posted.id })
        .where('message_id', '=', id)
        .where('asked', '=', asked)
        .execute();
    if (plan.hops > tx.maxHops) await reportParked(tx, plan, posted.id);
  }
}

async function reportParked(tx: Transaction, plan: SendPlan, messageId: number): Promise<void> {
  for (const { to, state, reason } of plan.deliveries) {
    if (state !== 'parked') continue;
    tx.log({ type: 'parked', member: to.name, messageId, reason: reason ?? undefined });
    const text = `Message ${messageId} from ${plan.draft.from} to ${to.name} is parked, ${reason}: agents may be answering each other in a loop. To let them go on, run \`hcom-grok retry ${to.name}\`.`;
    await postNotice(tx, USER, text);
  }
}
