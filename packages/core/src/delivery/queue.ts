import type { Effect } from '../agent/conversation.ts';
import { closingTags } from '../mail/envelope.ts';
import type { Mail } from '../mail/message.ts';
import { Receipt } from './receipt.ts';
import type { Attempt } from './turns.ts';

/** One undelivered message, and what this host knows of it. */
export interface PendingDelivery {
  readonly mail: Mail;
  readonly receipt: Receipt;
  /** When this host learned of it, on the loop's clock. */
  readonly queuedAt: number;
  attempt: Attempt | undefined;
  handedOff: boolean;
  /** Why the tool refused the last offer. */
  refusal: string | undefined;
  notBefore: number;
  /** The size of the largest text that was offered for it. */
  offeredBytes: number;
  /** How many of its parts the model had read when its last attempt failed. */
  partsRead: number;
}

/** The oldest of an agent's undelivered mail, in order. */
export class DeliveryQueue {
  readonly #byToken = new Map<string, PendingDelivery>();
  lastId = 0;

  get all(): PendingDelivery[] {
    return [...this.#byToken.values()];
  }

  add(mail: Mail, now: number): PendingDelivery {
    const delivery = {
      mail,
      receipt: new Receipt(mail),
      queuedAt: now,
      attempt: undefined,
      handedOff: false,
      refusal: undefined,
      notBefore: 0,
      offeredBytes: 0,
      partsRead: 0,
    };
    this.#byToken.set(mail.token, delivery);
    this.lastId = mail.id;
    return delivery;
  }

  remove({ mail }: PendingDelivery): void {
    this.#byToken.delete(mail.token);
  }

  /** Another conversation is in front, and it holds none of this mail. */
  forgetReceipts(): void {
    for (const { receipt } of this.#byToken.values()) receipt.forget();
  }

  /** Any queued message can get its receipt, so one that comes late, or by the user's hand, still counts. */
  observe(effect: Effect): void {
    if (effect.type === 'answered') for (const { receipt } of this.#byToken.values()) receipt.sawOutput();
    if (effect.type !== 'recorded' && effect.type !== 'withdrawn') return;
    for (const { token, part } of closingTags(effect.text)) {
      const receipt = this.#byToken.get(token)?.receipt;
      if (effect.type === 'recorded') receipt?.sawInput(effect.text, part, effect.reorderable);
      else receipt?.withdraw();
    }
  }
}
