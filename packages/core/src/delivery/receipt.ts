import { type AddressedMessage, envelope, nudge, pointer } from '../mail/envelope.ts';
import { parts } from '../mail/parts.ts';

/** A model that calls tools from a script may print a whole result as JSON, which is the same text escaped. */
const holds = (text: string, part: string) =>
  text.includes(part) || text.includes(JSON.stringify(part).slice(1, -1));

/**
 * How much of one message the tool's record shows. The message is found by its token, but only the exact text
 * counts as a receipt.
 */
export class Receipt {
  readonly #mail: AddressedMessage;
  readonly #envelope: string;
  #parts: string[] | undefined;
  #partsSeen = new Set<number>();
  readonly #partsAnswered = new Set<number>();
  #whole = false;
  answered = false;
  #reorderable = false;

  constructor(mail: AddressedMessage) {
    this.#mail = mail;
    this.#envelope = envelope(mail);
  }

  get recorded(): boolean {
    return this.#whole || this.#partsSeen.size === this.#parts?.length;
  }

  /** True if a later message could reach the model first. A compaction may drop a part and keep what follows it. */
  get overtakable(): boolean {
    return !this.answered && (this.#partsSeen.size > 0 || (this.recorded && this.#reorderable));
  }

  get partsAnswered(): number {
    return this.#partsAnswered.size;
  }

  /** Takes input that holds one of this message's closing tags. */
  sawInput(text: string, part: number | undefined, reorderable: boolean): void {
    this.#reorderable = reorderable;
    if (part === undefined) {
      this.#whole ||= text.includes(this.#envelope);
      return;
    }
    this.#parts ??= parts(this.#mail);
    const expected = this.#parts[part - 1];
    if (expected !== undefined && holds(text, expected)) this.#partsSeen.add(part);
  }

  sawOutput(): void {
    this.answered ||= this.recorded;
    for (const part of this.#partsSeen) this.#partsAnswered.add(part);
  }

  /** The conversation no longer holds what the model had yet to answer. */
  withdraw(): void {
    if (this.answered) return;
    this.#whole = false;
    this.#partsSeen = new Set(this.#partsAnswered);
  }

  /** Another conversation is in front. */
  forget(): void {
    this.#partsAnswered.clear();
    this.withdraw();
  }

  /** What to offer next: never text that the conversation already holds. */
  nextText(instruction: string | undefined): string {
    if (this.recorded) return nudge(this.#mail, instruction);
    if (this.#partsSeen.size === 0) return this.#envelope;
    let missing = 1;
    while (this.#partsSeen.has(missing)) missing++;
    return pointer(this.#mail, missing);
  }
}
