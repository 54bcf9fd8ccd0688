import type { Entry, Input } from '../agent/entry.ts';
import { isMail } from '../mail/envelope.ts';
import type { Exchange, NumberedExchange, ToolUse, TranscriptRange } from './exchange.ts';
import { selectRange } from './select-range.ts';

const hasOutput = ({ assistant, tools }: Exchange) => assistant !== '' || tools.length > 0;

/** Gathers entries into exchanges, leaving out those that the user rewound. It has no effects. */
export class ExchangeFold {
  readonly #exchanges: Exchange[] = [];
  /** The index of the exchange that began at each position. */
  readonly #positions = new Map<string, number>();
  readonly #calls = new Map<string, ToolUse>();
  /** The exchange of the turn that is running. */
  #open: Exchange | undefined;

  add(entry: Entry): void {
    if (entry.type === 'input') this.#begin(entry, entry.at);
    else if (this.#open) this.#extend(this.#open, entry);
  }

  finish(range?: TranscriptRange): NumberedExchange[] {
    return selectRange(this.#exchanges, range).map(({ number, item }) => ({ number, ...item }));
  }

  #begin({ text, shown = text, source, position }: Input, at: number | undefined): void {
    if (source === 'context') return;
    if (position !== undefined) {
      if (this.#exchanges.splice(this.#positions.get(position) ?? Infinity).length > 0)
        this.#open = undefined;
      this.#positions.set(position, this.#exchanges.length);
    }
    const open = this.#open;
    const mail = source === 'program' && isMail(shown);
    if (open?.mail && mail && position === undefined && !hasOutput(open)) {
      open.user += `\n\n${shown}`;
      return;
    }
    // Input that joins a turn takes over its outcome. One with a position begins a turn of its own.
    if (open && position === undefined && hasOutput(open)) open.outcome = 'done';
    this.#open = { user: shown, mail, assistant: '', tools: [], outcome: 'unfinished' };
    if (at !== undefined) this.#open.at = at;
    this.#exchanges.push(this.#open);
  }

  #extend(exchange: Exchange, entry: Entry): void {
    switch (entry.type) {
      case 'output':
        if (entry.partial) return;
        if (entry.text) exchange.assistant += exchange.assistant ? `\n\n${entry.text}` : entry.text;
        // Some records show the end of a turn by nothing but its last reply.
        exchange.outcome = entry.final === false ? 'unfinished' : 'done';
        return;
      case 'tool-call': {
        const use = { name: entry.name, input: entry.input, isError: false };
        exchange.tools.push(use);
        exchange.outcome = 'unfinished';
        this.#calls.set(entry.id, use);
        return;
      }
      case 'tool-result': {
        const use = this.#calls.get(entry.id);
        if (use) Object.assign(use, { result: entry.text, isError: entry.isError ?? false });
        return;
      }
      case 'edit': {
        const use = this.#calls.get(entry.id ?? '') ?? exchange.tools.at(-1);
        if (use) use.edits = [...(use.edits ?? []), ...entry.edits];
        return;
      }
      case 'turn-end':
        exchange.outcome = entry.outcome;
        if (entry.error) exchange.error = entry.error;
        this.#open = undefined;
        this.#calls.clear();
    }
  }
}

/** Groups entries into exchanges. */
export function toExchanges(entries: Iterable<Entry>): NumberedExchange[] {
  const fold = new ExchangeFold();
  for (const entry of entries) fold.add(entry);
  return fold.finish();
}
