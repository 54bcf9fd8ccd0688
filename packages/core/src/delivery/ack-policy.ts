import { stock } from '../host/reference.ts';
import type { Mail } from '../mail/message.ts';

/** What has been observed about one message since it was offered. */
export interface Evidence {
  /** The tool took the offer without an error. */
  readonly handedOff: boolean;
  /** The tool's own record holds the whole envelope, or every part. */
  readonly recorded: boolean;
  /** The model produced output after that. */
  readonly answered: boolean;
  /** The tool has gone quiet, so nothing that it was handed is still on its way. */
  readonly settled: boolean;
}

export type Verdict = 'delivered' | 'lost' | 'undecided';

/**
 * Decides whether an offer arrived. `judge` is pure, is called after each observation, and must not throw.
 * Whatever it says, text that is in the conversation is only ever nudged, never sent again.
 */
export interface AckPolicy {
  readonly name: string;
  /** Added to the primer and to nudges. */
  readonly instruction?: string;
  judge(offer: Mail, evidence: Evidence): Verdict;
}

const lostOrUndecided = ({ settled, recorded }: Evidence): Verdict =>
  settled && !recorded ? 'lost' : 'undecided';

/** Delivered once the tool's record shows the text, and model output after it. The default. */
export const onReceipt = stock<AckPolicy>({
  name: 'onReceipt',
  judge: (_, evidence) => (evidence.answered ? 'delivered' : lostOrUndecided(evidence)),
});

/** Delivered once the tool took it. For tools that keep no record: an interrupt or a crash can lose mail. */
export const onHandoff = stock<AckPolicy>({
  name: 'onHandoff',
  judge: (_, evidence) => (evidence.handedOff || evidence.answered ? 'delivered' : lostOrUndecided(evidence)),
});

/** Delivered only when the recipient says so. */
export const explicit = stock<AckPolicy>({
  name: 'explicit',
  instruction: 'Once you have dealt with a message, acknowledge it: hcom-grok ack ID',
  judge: (_, evidence) => lostOrUndecided(evidence),
});

export const ACK_POLICIES: Readonly<Record<string, () => AckPolicy>> = { onReceipt, onHandoff, explicit };
