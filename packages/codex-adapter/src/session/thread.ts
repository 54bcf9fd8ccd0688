import { type FSWatcher, watch } from 'node:fs';
import { type Host, isFile, logError, notice, Pulse, type RecordFollower } from 'hcom-grok/adapter';
import * as v from 'valibot';
import { rolloutDecoder } from '../records/decode.ts';
import { scanInherited } from '../records/rollouts.ts';
import type { Link } from '../server/link.ts';
import { historyItem, type Notice, StartedTurn, textInput } from '../server/protocol.ts';

export interface ThreadOptions {
  link: Link;
  id: string;
  rollout: string;
  primer: string;
  host: Host;
  /** `working` or `ending` may have changed. */
  onChange(): void;
}

const GREETING = 'Mail from the hcom-grok bus can arrive in this conversation.';
const MAIL_ABOVE = notice('There is new mail above.');
/** How long a turn's end may take to reach the rollout, before the server's word alone counts. */
const RECORD_LAG_MS = 1000;
const BEGIN_MS = 10_000;

/** The conversation in front. It hands text to the app-server, and keeps the host reading the rollout. */
export class Thread {
  readonly id: string;
  readonly link: Link;
  readonly #options: ThreadOptions;
  readonly #progress = new Pulse();
  #record: RecordFollower | undefined;
  #watcher: FSWatcher | undefined;
  /** The server's latest turn. It is `accepted` some time before it is `inProgress`; any other status is its end. */
  #turn: Notice['turn'];
  /** The ids of the last turns that the rollout started and ended. */
  readonly #recorded: { 'turn-start'?: string; 'turn-end'?: string } = {};
  #handing = 0;

  constructor(options: ThreadOptions) {
    this.id = options.id;
    this.link = options.link;
    this.#options = options;
  }

  /** The server has a turn, or is being given one. */
  get working(): boolean {
    return this.#running !== undefined || this.#handing > 0;
  }

  get busy(): boolean {
    return this.working || this.#options.host.conversation.turn !== undefined;
  }

  /** Mail is better off in a turn of its own than at the very end of this one. */
  get ending(): boolean {
    const { turn } = this.#options.host.conversation;
    return turn
      ? turn.final || !this.#running
      : this.#running !== undefined && this.#running === this.#recorded['turn-end'];
  }

  get #running(): string | undefined {
    return this.#turn && ['accepted', 'inProgress'].includes(this.#turn.status) ? this.#turn.id : undefined;
  }

  /** Replays the rollout, and sees to it that the model knows its name. */
  async open(active: boolean): Promise<void> {
    const { rollout, primer, host } = this.#options;
    const decode = rolloutDecoder();
    const isSaved = isFile(rollout);
    // A rewind keeps the thread's id, and starts another file.
    host.replay({ type: 'compaction' });
    if (isSaved) await scanInherited(rollout, (line) => host.replay(...decode(String(line))));
    this.#record = host.follow(rollout, (line) => {
      const entries = decode(line);
      for (const { type, row } of entries)
        if (type === 'turn-start' || type === 'turn-end') this.#recorded[type] = row;
      return entries;
    });
    const { 'turn-start': started, 'turn-end': ended } = this.#recorded;
    if (active && started && started !== ended) {
      this.#turn ??= { id: started, status: 'inProgress' };
      host.emit({ type: 'turn-start' });
    }
    // Codex saves a thread only once it holds something, and one that is not saved cannot be resumed.
    if (!isSaved) await this.instruct(GREETING);
    // Codex ignores new developer instructions for a conversation that has begun.
    else if (host.conversation.primer === 'absent') await this.instruct(primer);
    this.#watcher = watch(rollout, () => this.#read()).on('error', logError("watching Codex's rollout"));
    this.#read();
  }

  notice(method: string, { turn }: Notice): void {
    if (turn || method === 'item/completed') this.#read();
    if (!turn || !method.startsWith('turn/')) return;
    // A turn is over when the rollout says so, since only then are all of its receipts in.
    if (method === 'turn/completed' && this.#recorded['turn-end'] !== turn.id)
      this.#options.host.expectTurnEnd({ ms: RECORD_LAG_MS });
    // The next turn may have been accepted before this one's end is announced.
    if (method === 'turn/started' || (this.#running ?? turn.id) === turn.id) this.#turn = turn;
    this.#changed();
  }

  instruct(text: string): Promise<unknown> {
    return this.#inject('developer', text);
  }

  start(input: readonly object[]): Promise<void> {
    return this.#hand(async () => {
      const started = await this.link.call('turn/start', { threadId: this.id, input });
      const { id } = v.parse(StartedTurn, started).turn;
      if (id !== this.#turn?.id) this.#turn = { id, status: 'accepted' };
    });
  }

  /** A turn that is running takes the text at its next step. */
  append(text: string): Promise<void> {
    return this.#hand(async () => {
      const joining = this.#running;
      await this.#inject('user', text);
      if (joining !== undefined && joining === this.#turn?.id && this.#turn.status === 'interrupted') return;
      if (this.#running === undefined) await this.start([textInput(MAIL_ABOVE)]);
    });
  }

  async interrupt(): Promise<void> {
    // Codex refuses to interrupt a turn that has not begun.
    await this.#progress.until(() => this.#handing === 0 && this.#turn?.status !== 'accepted', {
      ms: BEGIN_MS,
    });
    const turnId = this.#running;
    if (turnId === undefined) return;
    await this.link.call('turn/interrupt', { threadId: this.id, turnId }).catch(async (error) => {
      if (!(await this.#progress.until(() => this.#running !== turnId, { ms: RECORD_LAG_MS }))) throw error;
    });
  }

  /** Reads what is left in the rollout, and stops following it. */
  close(): void {
    this.#read();
    this.#watcher?.close();
    this.#watcher = this.#record = undefined;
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

  #read(): void {
    this.#record?.read();
  }

  #changed(): void {
    this.#progress.fire();
    this.#options.onChange();
  }
}
