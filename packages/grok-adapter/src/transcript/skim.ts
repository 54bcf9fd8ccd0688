import { decodeUpdate, type Update } from './update.ts';

/** Enough of an update to place it in the conversation. The bulky kinds come without their content. */
export type Heading = Whole | { kind: 'text' } | { kind: 'call' | 'progress'; id: string };
type Whole = Extract<Update, { kind: 'prompt' | 'stop-mail' | 'end' | 'rewind' }>;

export const isWhole = (heading: Heading): heading is Whole => heading.kind !== 'text' && !('id' in heading);

type Line = string | Buffer;

// Grok writes its keys in a fixed order. A line that does not fit these is decoded in full instead.
const HEAD_LENGTH = 320;
const HEAD =
  /^\{"timestamp":\d+,"method":"[^"]*","params":\{"sessionId":"[^"]*","update":\{"sessionUpdate":"(\w+)"(?:,"toolCallId":"([ !#-[\]-~]*)"(?:,"kind":"\w+")?(,"status":"in_progress"|,"title")?)?/;
const EVENT_ID = '"eventId"';
const STAMP = /^"eventId": ?"[^"]*?(\d+)"(?:, ?"agentTimestampMs": ?(\d+))?/;
const NEEDED = new Set([
  'user_message_chunk',
  'agent_message_chunk',
  'tool_call',
  'tool_call_update',
  'turn_completed',
  'hook_annotation',
  'rewind_marker',
]);

const cut = (line: Line, start: number, end: number) =>
  typeof line === 'string' ? line.slice(start, end) : line.toString('latin1', start, end);

/** A line's heading, if it has one, at a cost that does not grow with the size of an answer or a result. */
export function skim(line: Line): Heading | undefined {
  const [, kind, id, unfinished] = HEAD.exec(cut(line, 0, HEAD_LENGTH)) ?? [];
  if (kind !== undefined && !NEEDED.has(kind)) return undefined;
  // The status comes before the title. Only the last update matters, since it repeats any edits.
  if (kind === 'tool_call_update' && unfinished) return undefined;
  if (cut(line, Math.max(0, line.length - 3), line.length) === '}}}') {
    if (kind === 'agent_message_chunk') return { kind: 'text' };
    if (kind === 'tool_call' && id) return { kind: 'call', id };
    if (kind === 'tool_call_update' && id) return { kind: 'progress', id };
  }
  return decodeUpdate(line.toString());
}

/** When a line's event happened. `number` starts again at each resume, and two events can share an `at`. */
export interface Stamp {
  number: number;
  at: number;
}

/** The file's own order is a little off. What a line does not say is NaN. */
export function stampOf(line: Line): Stamp {
  const start = line.lastIndexOf(EVENT_ID);
  const found = start === -1 ? null : STAMP.exec(cut(line, start, start + 128));
  return { number: Number(found?.[1]), at: Number(found?.[2]) };
}

export const isLater = (a: Stamp, b: Stamp): boolean => a.number > b.number && !(a.at < b.at);
