import type { Mail } from '../mail/message.ts';
import type { MailState, Move } from '../store/deliveries.ts';
import type { FinishedTurn } from './replies.ts';

/** All that the delivery loop needs of the store, for one agent. Any call may fail, and is then tried again. */
export interface Mailbox {
  /** The next undelivered mail after an id. */
  load(after: number, limit: number): Promise<Mail[]>;
  /** The state of the undelivered mail up to an id, and of any later mail that has been tried. */
  states(through: number): Promise<MailState[]>;
  /** Marks all of this pending mail as offered, or none of it if any is no longer pending. */
  claim(move: Omit<Move, 'type'>, hops: number): Promise<boolean>;
  /** Queues a change for the next `flush`. */
  move(move: Move): void;
  /** Queues settling the requests that a turn left open. */
  finish(turn: FinishedTurn): void;
  /** Queues what follows the user's own prompt: parked mail is released, and hops start again. */
  prompted(): void;
  /** Queues a notice to the user that mail is waiting out an outage. */
  reportOutage(description: string): void;
  /** Says why mail waits, for `list`. */
  waiting(reason: string | undefined): void;
  flush(): Promise<void>;
}
