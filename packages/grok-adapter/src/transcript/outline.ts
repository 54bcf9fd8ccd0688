import type { Exchange } from 'hcom-grok/adapter';
import { SENTINEL } from '../sentinel/phrase.ts';
import type { HookMail } from './hook-mail.ts';
import { type Heading, isLater, type Stamp } from './skim.ts';

/** The lines of one exchange. `T` stands for a line: its decoded update, or only its place in the file. */
export interface Section<T> {
  lines: T[];
  /** The number that Grok gave the turn, by which a rewind names it. */
  promptIndex: number | undefined;
  outcome: Exchange['outcome'];
  error?: string;
  /** Mail that opened it and is in none of its lines. */
  mail?: string;
  /** The end of its answer, which Grok wrote into a later section's text. */
  missingEnd?: string;
  /** The start of its text, which is really the end of earlier answers. */
  extraStart?: string;
}

/** How many later lines a line may be written behind. Grok is a handful off at most. */
const REORDER_WINDOW = 256;
/** The blocks of one prompt are stamped together. A prompt that replaces a withdrawn one takes far longer. */
const SAME_PROMPT_MS = 10;

type Prompt = Extract<Heading, { kind: 'prompt' }>;

/** Sorts lines into the exchanges that still stand after every rewind and withdrawal. */
export class Outline<T> {
  readonly #hookMail: HookMail;
  readonly #waiting: { heading: Heading; stamp: Stamp; line: T }[] = [];
  readonly #sections: Section<T>[] = [];
  readonly #callers = new Map<string, Section<T>>();
  /** The sections that the running turn's end will decide. */
  #turn: Section<T>[] = [];
  /** The latest numbered prompt, until the model answers it. */
  #unanswered: Section<T> | undefined;
  /** A sentinel that has led to nothing but words so far. */
  #sentinel: Section<T> | undefined;
  /** The text that Grok is holding back, to write it as one with whatever the model says next. */
  #unwritten = '';
  #previous: Heading | undefined;

  constructor(hookMail: HookMail) {
    this.#hookMail = hookMail;
  }

  /** A line with no number stays where the file has it. */
  add(heading: Heading, stamp: Stamp, line: T): void {
    const entry = { heading, stamp, line };
    const waiting = this.#waiting;
    waiting.splice(waiting.findLastIndex((other) => !isLater(other.stamp, stamp)) + 1, 0, entry);
    if (waiting.length >= 2 * REORDER_WINDOW) this.#release(REORDER_WINDOW);
  }

  finish(): Section<T>[] {
    this.#release(this.#waiting.length);
    return this.#sections;
  }

  #release(count: number): void {
    for (const { heading, line } of this.#waiting.splice(0, count)) {
      this.#place(heading, line);
      this.#previous = heading;
      if (heading.kind !== 'stop-mail') this.#unwritten = '';
    }
  }

  #place(heading: Heading, line: T): void {
    switch (heading.kind) {
      case 'prompt':
        this.#sectionOf(heading).lines.push(line);
        break;
      case 'stop-mail':
        this.#continueAfterStop(heading.text).lines.push(line);
        break;
      case 'text':
        this.#answering().lines.push(line);
        break;
      case 'call':
        this.#call(heading.id, line);
        break;
      case 'progress':
        this.#callers.get(heading.id)?.lines.push(line);
        break;
      case 'end':
        this.#endTurn(heading.outcome, heading.error);
        break;
      case 'rewind':
        this.#rewind(heading.index);
    }
  }

  #open(promptIndex: number | undefined): Section<T> {
    const section: Section<T> = { lines: [], promptIndex, outcome: 'unfinished' };
    this.#sections.push(section);
    this.#turn.push(section);
    return section;
  }

  #openWithinTurn(): Section<T> {
    this.#unanswered = undefined;
    return this.#open(this.#sections.at(-1)?.promptIndex);
  }

  #drop(section: Section<T> | undefined): void {
    const at = section ? this.#sections.lastIndexOf(section) : -1;
    if (at !== -1) this.#sections.splice(at, 1);
  }

  #sectionOf(prompt: Prompt): Section<T> {
    const current = this.#sections.at(-1);
    this.#sentinel = undefined;
    if (prompt.interjected) return this.#openWithinTurn();
    if (current && continues(this.#previous, prompt)) return current;

    // Ctrl+C before any output leaves no marker: the next prompt just has the same number.
    if (prompt.index !== undefined && prompt.index === this.#unanswered?.promptIndex) {
      this.#drop(this.#unanswered);
    }
    // After a turn that broke off, the sentinel is a nudge, and its answer is the real one.
    const nudge = /failed|unfinished/.test(this.#sections.at(-1)?.outcome ?? '');
    this.#turn = [];
    this.#callers.clear();
    const section = this.#open(prompt.index);
    if (prompt.index !== undefined) this.#unanswered = section;
    if (prompt.text === SENTINEL && !nudge) this.#sentinel = section;
    return section;
  }

  #continueAfterStop(mail: string): Section<T> {
    const before = this.#sections.at(-1);
    if (before && this.#previous?.kind !== 'text') {
      before.missingEnd = this.#hookMail.answerBefore.get(mail) ?? '';
      this.#unwritten += before.missingEnd;
    }
    this.#endTurn('done');
    const section = this.#openWithinTurn();
    section.extraStart = this.#unwritten;
    this.#drop(this.#sentinel);
    this.#sentinel = undefined;
    return section;
  }

  #answering(): Section<T> {
    const section = this.#sections.at(-1) ?? this.#open(undefined);
    if (section === this.#unanswered) this.#unanswered = undefined;
    return section;
  }

  #call(id: string, line: T): void {
    const section = this.#answering();
    section.lines.push(line);
    this.#sentinel = undefined;
    this.#callers.set(id, section);
    for (const mail of this.#hookMail.afterCall.get(id) ?? []) this.#openWithinTurn().mail = mail;
  }

  #endTurn(outcome: Exchange['outcome'], error?: string): void {
    for (const section of this.#turn.splice(0)) Object.assign(section, { outcome, error });
  }

  #rewind(target: number): void {
    const at = this.#sections.findIndex(({ promptIndex = -1 }) => promptIndex >= target);
    if (at !== -1) this.#sections.length = at;
  }
}

function continues(previous: Heading | undefined, prompt: Prompt): boolean {
  if (previous?.kind !== 'prompt' || previous.index !== prompt.index) return false;
  return (prompt.at ?? 0) - (previous.at ?? 0) <= SAME_PROMPT_MS;
}
