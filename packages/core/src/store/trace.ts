import type { BusEvent } from '../events.ts';
import type { DeliveryState, Message } from '../mail/message.ts';
import type { Backend } from './backend.ts';
import { requireMessage } from './deliveries.ts';
import { readEvents } from './event-log.ts';
import { liveness } from './find-members.ts';
import { withoutLostMark } from './lost-mark.ts';
import type { Db } from './schema.ts';

export interface Delivery {
  to: string;
  state: DeliveryState;
  route: string | null;
  attempts: number;
  /** Why it is waiting or parked. If it is neither, why it took that route. */
  reason: string | null;
}

export interface Trace extends Message {
  deliveries: Delivery[];
  events: BusEvent[];
}

export async function loadDeliveries(backend: Backend, db: Db, id: number): Promise<Delivery[]> {
  const rows = await db
    .selectFrom('deliveries')
    .innerJoin('members', 'name', 'recipient')
    .innerJoin('messages', 'id', 'message_id')
    .selectAll('deliveries')
    .select(['host', 'tool', 'quiet', 'status', 'members.reason as waiting', 'route_reason'])
    .where('message_id', '=', id)
    .orderBy('recipient')
    .execute();
  const running = await liveness(
    backend,
    db,
    rows.filter(({ state }) => state === 'pending'),
  );
  const whyPending = (row: (typeof rows)[number]) => {
    if (row.tool === null) return `${row.recipient} has not read its inbox`;
    if (!running(row)) return `${row.recipient} is stopped, and gets it when resumed`;
    if (row.quiet) return 'it wakes nobody, and is delivered with the next mail';
    return withoutLostMark(row.waiting) ?? `${row.recipient} is ${row.status}`;
  };
  return rows.map((row) => {
    const { recipient: to, state, route, attempts } = row;
    const reason =
      state === 'pending'
        ? [row.reason, whyPending(row)].filter(Boolean).join('; ')
        : (row.reason ?? row.route_reason);
    return { to, state, route, attempts, reason };
  });
}

export async function traceMessage(backend: Backend, db: Db, id: number): Promise<Trace> {
  const message = await requireMessage(db, id);
  const events: BusEvent[] = [];
  for (let page = { position: 0, more: true, events }; page.more; events.push(...page.events))
    page = await readEvents(db, { messageId: id }, page.position);
  return { ...message, deliveries: await loadDeliveries(backend, db, id), events };
}
