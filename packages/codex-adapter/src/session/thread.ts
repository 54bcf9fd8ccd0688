import { type FSWatcher, watch } from 'node:fs';
import { isFile, LineTail, logError, MAIL_MARK, type Observation, Pulse } from '@hcom-grok/core';
import * as v from 'valibot';
import { Conversation } from '../records/conversation.ts';
import { scanInherited } from '../records/rollouts.ts';
import type { Link } from '../server/link.ts';
import { historyItem, type Notice, StartedTurn, textInput } from '../server/protocol.ts';

export interface ThreadOptions {
  link: Link;
  id: string;
  rollout: string;
  primer: string;
  observe(observation: Observation): void;
  /** `busy` or `ending` may have changed. */
  onChange(): void;
}

const GREETING = 'Mail from the hcom-grok bus can arrive in this conversation.';
const MAIL_ABOVE = `${MAIL_MARK} notice>\nThere is new mail above.\n</hcom>`;
/** How long a turn's end may take to reach the rollout, before the server's word alone counts. */
const RECORD_LAG_MS = 1000;
const BEGIN_MS = 10_000;

/** The conversation in front: hands it text, and reports what its rollout shows. */
export class Thread {
  readonly id: string;
  readonly link: Link;
  readonly #options: ThreadOptions;
  readonly #conversation: Conversation;
  readonly #tail: LineTail;
  readonly #progress = new Pulse();
  #watcher: FSWatcher | undefined;
  #lag: NodeJS.Timeout | undefined;
  #running: string | undefined;
  /** The last turn that the server said was over. */
  #completed: Notice['turn'];
  /** The last turn that it said had begun. It accepts a turn some time before that. */
  #begun: string | undefined;
  #handing = 0;

  constructor(options: ThreadOptions) {
    this.id = options.id;
    this.link = options.link;
    this.#options = options;
    this.#conversation = new Conversation(options.primer);
    this.#tail = new LineTail(options.rollout);
  }

  get busy(): boolean {
    return this.#running !== undefined || this.#handing > 0;
  }

  /** Mail is better off in a turn of its own than at the very end of this one. */
  get ending(): boolean {
    return (
      this.#running !== undefined && (this.#conversation.spokeLast || this.#running === this.#completed?.id)
    );
  }

  /** Reports the receipts that the rollout holds already, and sees to it that the model knows its name. */
  async open(active: boolean): Promise<void> {
    const { rollout, primer } = this.#options;
    const recall = (line: Buffer | string) => this.#report(this.#conversation.recall(String(line)));
    if (isFile(rollout)) {
      await scanInherited(rollout, recall);
      this.#tail.read(recall);
      if (active) this.#running ??= this.#conversation.started;
      this.#begun = this.#running;
      // Codex ignores new developer instructions for a conversation that has begun.
      if (!this.#conversation.primed) await this.instruct(primer);
    } else {
      // Codex saves a thread only once it holds something, and one that is not saved cannot be resumed.
      await this.instruct(GREETING);
    }
    this.#watcher = watch(rollout, () => this.#read()).on('error', logError("watching Codex's rollout"));
    this.#read();
  }

  notice(method: string, { turn }: Notice): void {
    if (method === 'turn/started' && turn) {
      this.#begun = turn.id;
      this.#began(turn.id);
    }
    if (method === 'turn/completed' && turn) {
      this.#completed = turn;
      clearTimeout(this.#lag);
      this.#lag = setTimeout(() => this.#read(turn.id), RECORD_LAG_MS).unref();
    }
    if (turn || method === 'item/completed') this.#read();
  }

  instruct(text: string): Promise<unknown> {
    return this.#inject('developer', text);
  }

  start(input: readonly object[]): Promise<void> {
    return this.#hand(async () => {
      const started = await this.link.call('turn/start', { threadId: this.id, input });
      this.#began(v.parse(StartedTurn, started).turn.id);
    });
  }

  /** A turn that is running takes the text at its next step. */
  append(text: string): Promise<void> {
    return this.#hand(async () => {
      const joining = this.#running;
      await this.#inject('user', text);
      const { id, status } = this.#completed ?? {};
      if (joining !== undefined && joining === id && status === 'interrupted') return;
      if (this.#running === undefined || this.#running === id) await this.start([textInput(MAIL_ABOVE)]);
    });
  }

  async interrupt(): Promise<void> {
    // Codex refuses to interrupt a turn that has not begun.
    const settled = () =>
      this.#handing === 0 && (this.#running === undefined || this.#running === this.#begun);
    await this.#progress.until(settled, { ms: BEGIN_MS });
    const turnId = this.#running;
    if (turnId === undefined) return;
    await this.link.call('turn/interrupt', { threadId: this.id, turnId }).catch(async (error) => {
      if (!(await this.#progress.until(() => this.#completed?.id === turnId, { ms: RECORD_LAG_MS })))
        throw error;
    });
  }

  /** Reports what is left in the rollout, and stops following it. */
  close(): void {
    if (this.#watcher) this.#read();
    this.#watcher?.close();
    this.#watcher = undefined;
    clearTimeout(this.#lag);
  }

  async #hand(work: () => Promise<void>): Promise<void> {
    this.#handing++;
    try {
      await work();
    } finally {
      this.#handing--;
      this.#changed();
    }
  }

  #inject(role: 'user' | 'developer', text: string): Promise<unknown> {
    return this.link.call('thread/inject_items', { threadId: this.id, items: [historyItem(role, text)] });
  }

  #began(turn: string): void {
    if (turn !== this.#conversation.ended) this.#running = turn;
    this.#changed();
  }

  /** A turn is over when the rollout says so, since only then are all of its receipts in. */
  #read(overdue?: string): void {
    if (!this.#watcher) return;
    this.#tail.read((line) => {
      this.#report(this.#conversation.read(line));
      if (this.#running === this.#conversation.ended) this.#running = undefined;
    });
    if (this.#running === overdue) this.#running = undefined;
    this.#changed();
  }

  #changed(): void {
    this.#progress.fire();
    this.#options.onChange();
  }

  #report(observations: readonly Observation[]): void {
    for (const observation of observations) this.#options.observe(observation);
  }
}
