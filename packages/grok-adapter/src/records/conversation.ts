import { type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LineTail, logError, type Observation, Pulse, soon, type TurnOutcome } from '@hcom-grok/core';
import {
  outcomeOf,
  parseEvent,
  parseHistoryItem,
  parseTurnReport,
  type TurnReport,
} from './parse-records.ts';
import type { SavedSession } from './saved-session.ts';

export interface ConversationListener {
  observe(observation: Observation): void;
  turnStarted(): void;
  /** `running`, `spoke` or `permissionsResolved` may have changed. */
  changed(): void;
}

/** How long Grok's other files may take to catch up with its events. */
const LAG_MS = 2000;
/** Backs up the file watcher during a turn. */
const POLL_MS = 500;
/** Grok writes many times on its way to the model, and reading after each would take the CPU from it. */
const BATCH_MS = 10;

/** Follows one Grok session through its files: its turns, and what went to and came from the model. */
export class Conversation {
  readonly session: SavedSession;
  running = false;
  /** The model has begun to answer in this turn. */
  spoke = false;
  permissionsResolved = 0;
  readonly #listener: ConversationListener;
  readonly #events: LineTail;
  readonly #updates: LineTail;
  #history: LineTail;
  readonly #watcher: FSWatcher;
  readonly #progress = new Pulse();
  #historyLines = 0;
  #turns = 0;
  /** Lines up to here were read before, or were written before we came. */
  #oldLines = Infinity;
  /** The model's last words, while they are the last thing in the conversation. */
  #answer: string | undefined;
  #lastPrompt = '';
  /** The end of this stretch of the turn has been reported. */
  #finished = true;
  #ending: { outcome: TurnOutcome; timer: NodeJS.Timeout } | undefined;
  #report: TurnReport | undefined;
  #poll: NodeJS.Timeout | undefined;
  #hookWaits = false;
  #closed = false;

  constructor(session: SavedSession, listener: ConversationListener) {
    this.session = session;
    this.#listener = listener;
    this.#events = new LineTail(join(session.folder, 'events.jsonl'), { skipExisting: true });
    this.#updates = new LineTail(session.transcript, { skipExisting: true });
    this.#history = this.#openHistory();
    const catchUpSoon = soon(BATCH_MS, () => this.catchUp());
    this.#watcher = watch(session.folder, (_, file) => {
      if (file !== null && !file.endsWith('.jsonl')) return;
      if (this.#hookWaits) this.catchUp();
      else catchUpSoon();
    }).on('error', logError("watching Grok's records"));
  }

  /** Reports the whole conversation, so that mail which is in it already is never sent again. */
  replay(): void {
    this.#history = this.#openHistory();
    this.#restartHistory();
    this.#oldLines = Infinity;
    this.catchUp();
  }

  catchUp(): void {
    if (this.#closed) return;
    this.#events.read((line) => this.#onEvent(line));
    this.#history.read(
      (line) => this.#onHistory(line),
      () => {
        this.#oldLines = this.#historyLines;
        this.#restartHistory();
      },
    );
    this.#oldLines = 0;
    this.#updates.read((line) => this.#onUpdate(line));
    if (this.#ending && this.#report && (this.#ending.outcome !== 'done' || this.#answer !== undefined))
      this.#end();
    this.#progress.fire();
  }

  /** A Stop hook fired. The history has the answer whole, but a moment later; the hook's copy can be clipped. */
  async stopped(clipped: string, backgroundWork: boolean): Promise<void> {
    this.catchUp();
    this.#hookWaits = true;
    await this.#progress.until(() => this.#answer !== undefined || !this.running, { ms: LAG_MS });
    this.#hookWaits = false;
    if (this.running) this.#finish({ outcome: 'done', text: this.#answer ?? clipped, backgroundWork });
  }

  /** Resolves once a later turn has ended and none has followed it. A prompt's reply cannot be counted on. */
  async nextTurnOver(signal: AbortSignal): Promise<void> {
    const before = this.#turns;
    for (let restedAfter = -1; !this.#closed; ) {
      await sleep(LAG_MS, undefined, { signal, ref: false });
      this.catchUp();
      if (restedAfter === this.#turns) return;
      if (this.#turns > before && !this.running) restedAfter = this.#turns;
    }
  }

  /** A hook's context makes the turn go on. */
  continued(): void {
    this.#finished = false;
    this.#answer = undefined;
  }

  /**
   * Ctrl+C before any output takes a typed prompt back, and no file says so. Grok keeps mail that came another
   * way, so only `pasted` can have gone, though an interrupt that is recorded late looks the same.
   */
  withdrawn(pasted: string | undefined): void {
    if (pasted && this.#lastPrompt.includes(pasted))
      this.#listener.observe({ type: 'withdrawn', text: pasted });
    this.abort('interrupted');
  }

  /** Ends a turn whose end Grok will never record. */
  abort(outcome: TurnOutcome, error?: string): void {
    this.catchUp();
    if (this.running) this.#end(this.#ending?.outcome ?? outcome, error);
  }

  close(): void {
    this.catchUp();
    this.#closed = true;
    this.#watcher.close();
    clearInterval(this.#poll);
    clearTimeout(this.#ending?.timer);
  }

  #openHistory(): LineTail {
    return new LineTail(join(this.session.folder, 'chat_history.jsonl'));
  }

  #restartHistory(): void {
    this.#historyLines = 0;
    this.#listener.observe({ type: 'rereading' });
  }

  #onEvent(line: string): void {
    const event = parseEvent(line);
    if (!event) return;
    if (event.type === 'turn_started') this.#start();
    else if (event.type === 'first_token') this.spoke = true;
    else if (event.type === 'permission_resolved') this.permissionsResolved++;
    else if (this.running && !this.#ending) {
      const outcome = outcomeOf(event.outcome);
      if (outcome === 'done' && this.#finished) this.#end(outcome);
      else this.#ending = { outcome, timer: setTimeout(() => this.#end(), LAG_MS) };
    }
    this.#listener.changed();
  }

  #onHistory(line: string): void {
    const fresh = ++this.#historyLines > this.#oldLines;
    const item = parseHistoryItem(line);
    if (!item) return;
    if (fresh) this.#answer = item.role === 'output' && item.final ? item.text : undefined;
    if (item.role === 'input') this.#lastPrompt = item.text;
    if (fresh && item.role === 'input' && item.fromPerson) this.#listener.observe({ type: 'prompted' });
    this.#listener.observe(item.role === 'input' ? { type: 'input', text: item.text } : { type: 'output' });
  }

  #onUpdate(line: string): void {
    const report = parseTurnReport(line);
    if (!report) return;
    if (this.#ending) this.#report = report;
    this.#listener.observe(report);
  }

  #start(): void {
    if (this.#ending) this.#end();
    this.running = true;
    this.#turns++;
    this.spoke = false;
    this.continued();
    this.#poll ??= setInterval(() => this.catchUp(), POLL_MS);
    this.#listener.turnStarted();
  }

  #finish(turn: Omit<Extract<Observation, { type: 'finished' }>, 'type'>): void {
    this.#finished = true;
    this.#listener.observe({ type: 'finished', ...turn });
  }

  #end(outcome = this.#ending?.outcome ?? 'done', error = this.#report?.error): void {
    if (outcome !== 'done' || !this.#finished) this.#finish({ outcome, text: this.#answer ?? '', error });
    clearTimeout(this.#ending?.timer);
    clearInterval(this.#poll);
    this.#ending = this.#report = this.#poll = undefined;
    this.running = false;
    this.#listener.changed();
  }
}
