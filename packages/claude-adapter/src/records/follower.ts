import { type Host, LineTail, logError } from '@hcom-grok/core';
import type { Place } from '../hooks/payload.ts';
import { Conversation, type Ending } from './conversation.ts';
import { decodeRow, type Row } from './row.ts';

/** Reads the transcript of the session in front, from its start, and tells the host what it shows. */
export class Follower {
  readonly #host: Host;
  readonly #onRow: (row: Row) => void;
  readonly #launchedAt = Date.now();
  #current: { id: string; tail: LineTail; conversation: Conversation } | undefined;

  /** `onRow` gets each row that this launch wrote, after the host has. */
  constructor(host: Host, onRow: (row: Row) => void) {
    this.#host = host;
    this.#onRow = onRow;
  }

  get conversation(): Conversation | undefined {
    return this.#current?.conversation;
  }

  /** Returns whether that is another session than before. */
  follow({ id, cwd, transcript }: Place): boolean {
    if (id === this.#current?.id) return false;
    this.read();
    this.finish({ type: 'end', outcome: this.conversation?.answered ? 'done' : 'interrupted' });
    const conversation = new Conversation(cwd, this.#current ? Date.now() : this.#launchedAt);
    this.#current = { id, conversation, tail: new LineTail(transcript) };
    this.#host.observe({ type: 'session', id, cwd, transcript });
    this.read();
    return true;
  }

  read(): void {
    if (!this.#current) return;
    const { tail, conversation } = this.#current;
    const restart = () => {
      conversation.restart(Date.now());
      this.#host.observe({ type: 'rereading' });
    };
    try {
      tail.read((line) => {
        const row = decodeRow(line);
        if (!row) return;
        for (const observation of conversation.add(row)) this.#host.observe(observation);
        if (conversation.isLive(row)) this.#onRow(row);
      }, restart);
    } catch (error) {
      logError("reading Claude's transcript")(error);
      // The file went away under the read. Until it is back there are no receipts, which is safe.
    }
  }

  finish(ending: Ending): void {
    for (const observation of this.conversation?.finish(ending) ?? []) this.#host.observe(observation);
  }
}
