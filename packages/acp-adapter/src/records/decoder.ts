import type { SessionUpdate } from '@agentclientprotocol/sdk';
import type { Entry } from 'hcom-grok/adapter';
import type { Dialect } from '../dialects.ts';
import {
  type Call,
  commandOf,
  editsOf,
  hasEnded,
  nameOf,
  permissionRequestOf,
  resultOf,
  updated,
} from './tool-calls.ts';

export interface Speech {
  /** The model's own words. */
  text: string;
  error?: string;
}

/** Tells the model's words from the agent's own, in the chunks of one message. */
export function readSpeech(chunks: readonly string[], { error, notice }: Dialect): Speech {
  const first = chunks.findIndex((chunk) => !notice?.test(chunk));
  const words = first < 0 ? [] : chunks.slice(first);
  const failure = error?.test(words.at(-1) ?? '') ? words.pop()?.replace(error, '') : undefined;
  return { text: words.join(''), error: failure?.replace(/\s+/g, ' ') };
}

/**
 * Decodes the updates of a live turn or a replayed history. Only a whole message or a tool call is output.
 * Thoughts are not, since agents report their retries as thoughts.
 */
export class UpdateDecoder {
  readonly #dialect: Dialect;
  #prompt = '';
  #chunks: string[] = [];
  #afterResult = false;
  readonly #announced = new Set<string>();
  /** The tool calls so far, by id. */
  readonly calls = new Map<string, Call>();

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
  }

  read(update: SessionUpdate): Entry[] {
    switch (update.sessionUpdate) {
      case 'user_message_chunk': {
        const before = this.#chunks.length > 0 ? this.end(true).entries : [];
        if (update.content.type === 'text') this.#prompt += update.content.text;
        return before;
      }
      case 'agent_message_chunk':
        // A stream that broke off is starting over.
        if (update._meta?.reset === true) this.#chunks = [];
        if (update.content.type !== 'text') return [];
        this.#chunks.push(update.content.text);
        return [{ type: 'output', text: update.content.text, partial: true }];
      case 'tool_call':
      case 'tool_call_update':
        return this.#readCall(update);
      case 'usage_update':
        if (this.#dialect.usageMarksReply) this.#afterResult = false;
        return [];
      default:
        return [];
    }
  }

  /** Ends the message in progress. One that broke off is no proof: an agent may drop it with its prompt. */
  end(whole: boolean): Speech & { entries: Entry[] } {
    const entries: Entry[] = this.#prompt ? [{ type: 'input', text: this.#prompt, source: 'program' }] : [];
    const speech = readSpeech(this.#chunks.splice(0), this.#dialect);
    if (whole && speech.error === undefined && /\S/.test(speech.text))
      entries.push({ type: 'output', text: speech.text });
    if (entries.length > 0) this.#afterResult = false;
    this.#prompt = '';
    return { ...speech, entries };
  }

  #readCall(update: Call): Entry[] {
    const { toolCallId: id } = update;
    const before = this.calls.get(id);
    if (hasEnded(before)) return [];
    const call = updated(before, update);
    this.calls.set(id, call);
    const entries = !before || hasEnded(call) ? this.end(true).entries : [];
    // Calls that the model made together may be announced one by one, each after the last one's result.
    if (!before && !this.#afterResult) entries.push({ type: 'output', text: '', final: false });
    // A pending call may not have its input yet.
    const isKnown = commandOf(call, this.#dialect) !== undefined || (call.status ?? 'pending') !== 'pending';
    if (isKnown && !this.#announced.has(id)) {
      const summary = permissionRequestOf(call, this.#dialect).title;
      this.#announced.add(id);
      entries.push({
        type: 'tool-call',
        id,
        name: nameOf(call),
        input: call.rawInput ?? call.title,
        summary,
      });
    }
    if (!hasEnded(call)) return entries;
    const edits = editsOf(call);
    this.#afterResult = true;
    entries.push({ type: 'tool-result', id, text: resultOf(call), isError: call.status === 'failed' });
    return edits.length > 0 ? [...entries, { type: 'edit', id, edits }] : entries;
  }
}
