import { type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';
import {
  type Entry,
  type Host,
  LineTail,
  logError,
  type PendingEnd,
  Pulse,
  type RecordFollower,
  readText,
  soon,
  type TurnOutcome,
} from 'hcom-grok/adapter';
import { decodeHistory, outcomeOf, parseEvent, parseSignals, parseTurnNews } from './parse-records.ts';
import type { SavedSession } from './saved-session.ts';
import { ageResults, type Unanswered } from './trimming.ts';

export interface FilesListener {
  /** A turn began in this session, which may not be the one in front. */
  turnStarted(files: SessionFiles): void;
  permissionResolved(): void;
  /** The history is about to be read from its start. */
  historyRestarted(): void;
}

/** How long Grok's other files may take to catch up with its events. */
const LAG_MS = 2000;
/** Grok writes many times on its way to the model, and reading after each would take the CPU from it. */
const BATCH_MS = 10;

/**
 * Reads the three files of one Grok session. `events.jsonl` is prompt, and says when turns start and end.
 * `chat_history.jsonl` is the conversation, and `updates.jsonl` has each turn's usage and error; both can lag.
 * Only the session in front is reported to the host.
 */
export class SessionFiles {
  readonly session: SavedSession;
  readonly #host: Host;
  readonly #listener: FilesListener;
  readonly #events: LineTail;
  readonly #watcher: FSWatcher;
  readonly #progress = new Pulse();
  #front: { history: RecordFollower; updates: LineTail } | undefined;
  #report: { closed: boolean; error?: string } = { closed: false };
  #backgroundWork = false;
  #results: Unanswered = [];
  #ending: PendingEnd | undefined;
  /** The turn is about to end, so no read is put off. */
  #eager = false;

  constructor(session: SavedSession, host: Host, listener: FilesListener) {
    this.session = session;
    this.#host = host;
    this.#listener = listener;
    this.#events = new LineTail(join(session.folder, 'events.jsonl'), { skipExisting: true });
    const catchUpSoon = soon(BATCH_MS, () => this.catchUp());
    this.#watcher = watch(session.folder, (_, file) => {
      if (file !== null && !file.endsWith('.jsonl')) return;
      if (this.#eager) this.catchUp();
      else catchUpSoon();
    }).on('error', logError("watching Grok's records"));
  }

  enterFront(): void {
    const { id, cwd, folder, transcript } = this.session;
    const decode = (line: string) =>
      decodeHistory(line, this.#backgroundWork).flatMap((entry) => [entry, ...this.#cutBy(entry)]);
    this.#host.setSession({ id, cwd, transcript });
    this.#front = {
      updates: new LineTail(transcript, { skipExisting: true }),
      history: this.#host.follow(join(folder, 'chat_history.jsonl'), decode, {
        onRestart: () => {
          this.#results = [];
          this.#listener.historyRestarted();
        },
      }),
    };
    this.#readWindow();
  }

  leaveFront(): void {
    this.catchUp();
    this.#front = undefined;
  }

  catchUp(): void {
    this.#events.read((line) => this.#onEvent(line));
    this.#front?.history.read();
    this.#readUpdates();
    this.#progress.fire();
  }

  /** A Stop hook fired. Resolves once the history has the answer, and so the receipts for all before it. */
  async reachedStop(backgroundWork: boolean): Promise<void> {
    this.#backgroundWork = backgroundWork;
    this.#eager = true;
    this.catchUp();
    await this.#progress.until(() => this.#host.conversation.turn?.final !== false, { ms: LAG_MS });
  }

  /** The Stop hook gave Grok mail, so the turn goes on. */
  continued(): void {
    this.#eager = false;
  }

  /** Ends a turn whose end Grok will never record. */
  abort(outcome: TurnOutcome, error?: string): void {
    this.catchUp();
    this.#ending?.endNow();
    this.#host.emit({ type: 'turn-end', outcome, error });
  }

  close(): void {
    this.leaveFront();
    this.#watcher.close();
  }

  #readUpdates(): void {
    this.#front?.updates.read((line) => {
      const news = parseTurnNews(line);
      if (!news) return;
      this.#report = { closed: news.closes, error: news.error || this.#report.error };
      if (this.#host.conversation.context.window === undefined) this.#readWindow();
      this.#host.emit(...(news.usage ? [{ type: 'usage', usage: news.usage } as const] : []));
    });
  }

  /** Batches need not mind how full the window is, since Grok keeps a prompt whole when it compacts. */
  #readWindow(): void {
    this.#host.replay({ type: 'context', window: this.#readSignals()?.window });
  }

  #readSignals(): ReturnType<typeof parseSignals> {
    return parseSignals(readText(join(this.session.folder, 'signals.json')) ?? '');
  }

  /** Withdraws the tool results that the model will no longer get whole. */
  #cutBy(entry: Entry): Entry[] {
    const { results, old } = ageResults(this.#results, entry);
    this.#results = results;
    const signals = old.length > 0 ? this.#readSignals() : undefined;
    return signals && signals.used > signals.window / 2
      ? old.map((text) => ({ type: 'withdrawal', text }))
      : [];
  }

  #onEvent(line: string): void {
    const event = parseEvent(line);
    if (event?.type === 'permission_resolved') this.#listener.permissionResolved();
    if (event?.type === 'turn_started') this.#onTurnStart();
    if (!this.#front) return;
    if (event?.type === 'first_token') this.#host.emit({ type: 'output', text: '', partial: true });
    if (event?.type === 'turn_ended') this.#onTurnEnd(outcomeOf(event.outcome));
  }

  #onTurnStart(): void {
    if (this.#ending?.waiting) {
      // The report comes first, so that the last turn ends at its answer and takes none of this one's lines.
      this.#readUpdates();
      if (this.#ending.waiting) this.#front?.history.read();
      this.#ending.endNow();
    }
    this.#report = { closed: false };
    this.#eager = this.#backgroundWork = false;
    this.#listener.turnStarted(this);
    if (this.#front) this.#host.emit({ type: 'turn-start' });
  }

  #onTurnEnd(outcome: TurnOutcome): void {
    const host = this.#host;
    if (!host.conversation.turn || this.#ending?.waiting) return;
    this.#front?.history.read();
    this.#ending = host.expectTurnEnd({
      ms: LAG_MS,
      caughtUp: () => this.#report.closed && (outcome !== 'done' || host.conversation.turn?.final === true),
      ending: () => ({
        type: 'turn-end',
        outcome,
        error: outcome === 'failed' ? this.#report.error : undefined,
        backgroundWork: this.#backgroundWork,
      }),
    });
  }
}
