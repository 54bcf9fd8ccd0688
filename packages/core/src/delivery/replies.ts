import type { EndedTurn } from '../agent/conversation.ts';
import type { DeliveryState } from '../mail/message.ts';

export interface FinishedTurn extends EndedTurn {
  /** The one message that started the turn, unless another request or a person joined it. */
  soleCause: number | undefined;
  /** The messages that were offered in it and reached the conversation. */
  saw: ReadonlySet<number>;
}

export interface OwedReply {
  id: number;
  awaited: boolean;
  delivery: DeliveryState;
  reminder: DeliveryState | null;
  /** The agent has asked someone else since, and has not had the answer. */
  awaitsOwn: boolean;
}

export type ReplyDecision = { type: 'wait' | 'reply' | 'remind' } | { type: 'fail'; reason: string };

/** What becomes of a request that is still open when a turn ends. */
export function decideReply(request: OwedReply, turn: FinishedTurn): ReplyDecision {
  const delivered = request.delivery === 'delivered';
  if (!delivered && !turn.saw.has(request.id)) return { type: 'wait' };
  if (turn.outcome !== 'done') {
    // Unanswered mail is nudged, and that may yet bring a reply. A caller of `ask` waits only for an outage.
    if (!delivered && (!request.awaited || turn.outage)) return { type: 'wait' };
    const reason =
      turn.outcome === 'failed'
        ? `its turn failed (${turn.error ?? 'no cause given'})`
        : 'its turn was interrupted';
    return { type: 'fail', reason };
  }
  if (request.awaitsOwn || turn.backgroundWork) return { type: 'wait' };
  if (turn.soleCause === request.id && /\S/.test(turn.text)) return { type: 'reply' };
  if (request.reminder === null) return { type: 'remind' };
  if (request.reminder === 'delivered')
    return { type: 'fail', reason: 'it sent no reply, even when reminded' };
  return { type: 'wait' };
}
