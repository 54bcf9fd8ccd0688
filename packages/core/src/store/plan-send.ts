import { HcomError } from '../errors.ts';
import type { DeliveryState, SendOptions } from '../mail/message.ts';
import { USER, unknownName } from '../mail/names.ts';
import { type Addressee, type Directory, resolveAddresses } from './addressing.ts';

export interface NewMessage extends SendOptions {
  from: string;
  /** Names, tags or `all`, already folded. */
  to: readonly string[];
  text: string;
  /** This process waits in `ask` for the reply. */
  awaited?: boolean;
  automatic?: boolean;
  quiet?: boolean;
  hops?: number;
}

export interface OpenRequest {
  id: number;
  asker: string;
  asked: string;
  awaited: boolean;
  /** The request has been offered at least once, so the member who was asked may have read it. */
  offered: boolean;
}

export interface SendContext {
  directory: Directory;
  /** The open requests that the senders have been asked. */
  requests: readonly OpenRequest[];
  /** The messages that may be replied to. */
  earlier: ReadonlyMap<number, { thread: string | null; hops: number }>;
  maxHops: number;
}

export interface SendPlan {
  draft: NewMessage;
  replyTo: number | null;
  thread: string | null;
  hops: number;
  quiet: boolean;
  answers: OpenRequest[];
  deliveries: { to: Addressee; state: DeliveryState; route: string | null; reason: string | null }[];
}

/** The route of a reply that its `ask` will collect. */
export const ASK_ROUTE = 'ask';

/** Decides who gets a message, which requests it answers, and whether the loop guard holds it. */
export function planSend(
  draft: NewMessage,
  { directory, requests, earlier, maxHops }: SendContext,
): SendPlan {
  const recipients = resolveAddresses(draft.to, draft.from, directory);
  const answers =
    draft.intent === 'ack' || requests.length === 0
      ? []
      : recipients.flatMap((to) => answered(draft, to.name, requests));
  const replyTo = draft.replyTo ?? (answers.length === 1 ? answers[0]?.id : undefined) ?? null;
  const parent = replyTo === null ? undefined : earlier.get(replyTo);
  if (replyTo !== null && !parent)
    throw new HcomError('not-found', `There is no message ${replyTo} to reply to.`, {
      fix: 'Use the id in its envelope.',
    });

  const sender = directory.named.get(draft.from);
  // A request needs a sender that is a member, or its reply could not be delivered.
  if (!sender && draft.intent === 'request') throw unknownName(draft.from, directory.known);
  const inResponse = draft.replyTo !== undefined && parent && draft.from !== USER ? parent.hops + 1 : 0;
  const hops = draft.hops ?? (sender?.tool ? sender.hops : inResponse);
  const quiet = draft.quiet === true || draft.intent === 'ack';

  const deliveries = recipients.map((to): SendPlan['deliveries'][number] => {
    if (answers.some(({ asker, awaited }) => awaited && asker === to.name))
      return { to, state: 'offered', route: ASK_ROUTE, reason: null };
    if (hops > maxHops && !quiet && to.name !== USER)
      return { to, state: 'parked', route: null, reason: `past the limit of ${maxHops} hops (max_hops)` };
    return { to, state: 'pending', route: null, reason: null };
  });
  return { draft, replyTo, thread: draft.thread ?? parent?.thread ?? null, hops, quiet, answers, deliveries };
}

/**
 * The requests that a draft answers. Models forget to say what they reply to, so if the sender has been offered
 * exactly one open request from the recipient, the draft answers that one.
 */
function answered(draft: NewMessage, recipient: string, requests: readonly OpenRequest[]): OpenRequest[] {
  const theirs = requests.filter(({ asker, asked }) => asker === recipient && asked === draft.from);
  if (draft.replyTo !== undefined) return theirs.filter(({ id }) => id === draft.replyTo);
  const seen = theirs.filter(({ offered }) => offered);
  return seen.length === 1 && !draft.awaited ? seen : [];
}
