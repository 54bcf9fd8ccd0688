/** How far Grok's terminal may lag behind its record. */
const LAG_MS = 5000;

/**
 * Text of ours that may be in the composer. Grok copies a prompt there when it is interrupted before any output.
 * The terminal decides that by what it has drawn, so it can also bring back a prompt that the record shows as answered.
 */
export interface OwnTexts {
  readonly unanswered?: string;
  readonly answered: readonly { text: string; at: number }[];
  /** When the user pressed a key that may interrupt, if no other key has followed it. */
  readonly interruptedAt?: number;
}

const nearInterrupt = ({ interruptedAt }: OwnTexts, at: number) =>
  interruptedAt !== undefined && Math.abs(at - interruptedAt) < LAG_MS;

export function withAnswer(own: OwnTexts, now: number): OwnTexts {
  if (own.unanswered === undefined) return own;
  const kept = own.answered.filter(({ at }) => now - at < LAG_MS || nearInterrupt(own, at));
  return { ...own, unanswered: undefined, answered: [...kept, { text: own.unanswered, at: now }] };
}

export const withText = (own: OwnTexts, text: string, now: number): OwnTexts => ({
  ...withAnswer(own, now),
  unanswered: text,
});

export function candidates(own: OwnTexts): string[] {
  const returned = own.answered.filter(({ at }) => nearInterrupt(own, at)).map(({ text }) => text);
  return own.unanswered === undefined ? returned : [...returned, own.unanswered];
}
