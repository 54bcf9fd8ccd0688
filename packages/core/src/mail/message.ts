import { HcomError } from '../errors.ts';

export const INTENTS = ['request', 'inform', 'ack'] as const;
/** A `request` wants a reply. An `ack` wakes nobody, and is delivered with the next mail. */
export type Intent = (typeof INTENTS)[number];

export type DeliveryState = 'pending' | 'offered' | 'delivered' | 'parked';

export interface Message {
  id: number;
  from: string;
  text: string;
  intent: Intent;
  thread: string | null;
  replyTo: number | null;
  /** The sender's final chat text, taken as its reply because it sent none. */
  automatic: boolean;
  /** How many messages lie between this one and the person or program that started the exchange. */
  hops: number;
  /** Milliseconds since the epoch. */
  at: number;
}

/** A message as one recipient has it waiting. */
export interface Mail extends Message {
  /** Random, and unknown to the sender. It closes the envelope, so no body can fake the envelope's end. */
  token: string;
  state: DeliveryState;
  attempts: number;
  route: string | null;
  /** It wakes nobody. */
  quiet: boolean;
  /** Someone is blocked in `ask` until this is answered. */
  awaited: boolean;
}

export interface SendOptions {
  intent?: Intent;
  replyTo?: number;
  /** A reply stays in its message's thread unless this names another. */
  thread?: string;
  /** A resend with the same key is the same message. */
  key?: string;
}

export const MAX_BODY_BYTES = 1024 * 1024;
const LABEL = /^[^\p{Cc}\p{Cs}]{1,200}$/u;

export const bodyTooLarge = (): HcomError =>
  new HcomError('invalid', 'The message is over 1 MiB.', { fix: 'Save it to a file and send the path.' });

function refuse(problem: string, fix?: string): never {
  throw new HcomError('invalid', problem, { fix });
}

export function checkMessage(text: string, { intent, replyTo, thread, key }: SendOptions): void {
  if (typeof text !== 'string') refuse('The message must be a string.');
  if (text.length > MAX_BODY_BYTES || Buffer.byteLength(text) > MAX_BODY_BYTES) throw bodyTooLarge();
  if (!/\S/.test(text)) refuse('The message is empty.', 'Give some text to send.');
  if (!text.isWellFormed())
    refuse('The message holds half of a surrogate pair.', 'Cut text between characters.');
  if (intent !== undefined && !INTENTS.includes(intent))
    refuse(`Unknown intent ${JSON.stringify(intent)}.`, 'Use request, inform or ack.');
  if (replyTo !== undefined) checkId(replyTo);
  checkLabel('thread', thread);
  checkLabel('key', key);
}

function checkLabel(name: string, label: unknown): void {
  if (label !== undefined && (typeof label !== 'string' || !LABEL.test(label)))
    refuse(`A ${name} is 1 to 200 characters on one line.`);
}

export function checkId(id: number): void {
  if (!Number.isSafeInteger(id) || id < 1)
    throw new HcomError('invalid', `${JSON.stringify(id)} is not a message id.`, {
      fix: 'Ids are whole numbers from 1.',
    });
}
