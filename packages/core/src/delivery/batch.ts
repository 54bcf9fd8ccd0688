import type { Conversation } from '../agent/conversation.ts';
import type { PendingDelivery } from './queue.ts';
import type { Letter } from './strategy.ts';

const MAX_BATCH = 200;

/** For a tool that does not report its model's window. */
const ASSUMED_WINDOW_TOKENS = 128_000;
/** Tools compact the conversation a little above this share of the window. */
const USABLE_SHARE = 0.8;
/**
 * This is low enough that dense text, such as base64, still fits. Prose and code use under half of the room.
 */
const BYTES_PER_TOKEN = 1.5;
/** A full window must still take mail, or its tool would never compact it. */
const LEAST_BYTES = 20_000;

/** The most mail, in bytes, that the model can take at once with no risk that its tool cuts or summarises it. */
export function capacityOf({ used = 0, window = ASSUMED_WINDOW_TOKENS }: Conversation['context']): number {
  return Math.max(LEAST_BYTES, Math.floor((window * USABLE_SHARE - used) * BYTES_PER_TOKEN));
}

/** How much of the queue can be counted on to drain. Quiet mail cannot, nor can mail behind a parked message. */
export function countFlowing(queue: readonly PendingDelivery[]): number {
  const stuck = new Set<string>();
  return queue.filter(({ mail }) => {
    if (mail.state === 'parked') stuck.add(mail.from);
    return !mail.quiet && !stuck.has(mail.from);
  }).length;
}

/** What may be offered together now, and whether any mail that may go is worth waking the agent for. */
export function nextBatch(
  queue: readonly PendingDelivery[],
  now: number,
): { batch: PendingDelivery[]; wakes: boolean } {
  const heldSenders = new Set<string>();
  const ready = queue.filter(({ mail, receipt, notBefore }) => {
    if (heldSenders.has(mail.from)) return false;
    // Quiet mail wakes nobody, so waiting for its answer could block its sender's later mail for ever.
    if (receipt.overtakable && !mail.quiet) heldSenders.add(mail.from);
    if (mail.state === 'pending' && notBefore <= now) return !(mail.quiet && receipt.recorded);
    // To keep a sender's order, its later mail may go only if this text is already in the conversation.
    if (!receipt.recorded) heldSenders.add(mail.from);
    return false;
  });
  // An `ask` is offered alone, so that the turn's final text cannot be the answer to someone else.
  const first = ready.findIndex(({ mail }) => !mail.quiet);
  const alone = ready[first]?.mail.awaited;
  const end = ready.findIndex(({ mail }, index) => index > first && !mail.quiet && (alone || mail.awaited));
  return { batch: ready.slice(0, Math.min(end < 0 ? ready.length : end, MAX_BATCH)), wakes: first >= 0 };
}

/**
 * The first letters of a batch that fit beside the mail which the model has yet to answer. With none unanswered,
 * the first letter goes whatever its size, and the strategy may put a pointer in its place.
 */
export function lettersThatFit(
  batch: readonly PendingDelivery[],
  queue: readonly PendingDelivery[],
  { capacity, instruction }: { capacity: number; instruction: string | undefined },
): Letter[] {
  const unanswered = ({ receipt, offeredBytes }: PendingDelivery) => (receipt.answered ? 0 : offeredBytes);
  let bytes = queue.reduce((sum, each) => sum + (each.mail.state === 'offered' ? unanswered(each) : 0), 0);
  const letters: Letter[] = [];
  for (const delivery of batch) {
    const { mail, receipt } = delivery;
    const text = receipt.nextText(instruction);
    // A nudge is short, but the text that it stands for is still in the conversation.
    const size = Math.max(Buffer.byteLength(text), receipt.recorded ? unanswered(delivery) : 0);
    if (bytes > 0 && bytes + size > capacity) break;
    bytes += size;
    letters.push({ mail, text });
  }
  return letters;
}
