import { type Decode, type Edit, type Entry, type Input, isMail } from 'hcom-grok/adapter';
import { editOf } from './edits.ts';
import { type Message, parseRow, type Row } from './row.ts';

/** What earlier rows said that a later one needs. */
interface Memory {
  /** What the calls that are still running would change. */
  edits: Map<string, Edit>;
  /** A slash command. It starts a turn if Claude adds words of its own to it, and the model then replies. */
  command?: { text: string; expanded: boolean };
}

/** Makes a decoder for one transcript. `onRow` gets each row first. */
export function rowDecoder(onRow?: (row: Row) => void): Decode {
  const memory: Memory = { edits: new Map() };
  return (line) => {
    const row = parseRow(line);
    if (!row) return [];
    onRow?.(row);
    const stamp = { at: Date.parse(row.timestamp ?? '') || undefined, row: row.uuid };
    return entriesOf(row, memory).map((entry) => ({ ...entry, ...stamp }));
  };
}

function entriesOf(row: Row, memory: Memory): Entry[] {
  const { type, subtype, message, attachment } = row;
  if (type === 'user' && message) return userEntries(row, message, memory);
  if (type === 'assistant' && message) return assistantEntries(row, message, memory);
  if (subtype === 'turn_duration') return [{ type: 'turn-end', outcome: 'done' }];
  if (subtype === 'compact_boundary')
    return [
      { type: 'compaction', keeps: row.compactMetadata.preservedMessages?.uuids },
      { type: 'context', used: row.compactMetadata.postTokens },
    ];
  if (attachment?.type !== 'hook_additional_context' && attachment?.type !== 'queued_command') return [];
  const given = attachment.content || attachment.prompt;
  const text = row.rendered.map(({ content }) => content).join('\n') || given;
  const mail = mailIn(given);
  const typed = attachment.origin
    ? attachment.origin.kind === 'human'
    : attachment.commandMode === 'prompt' && !mail;
  const source = typed ? 'person' : mail ? 'program' : 'context';
  // A hook's context is a system message, and Claude puts those last in a request.
  return [{ type: 'input', text, shown: mail ?? given, source, reorderable: true }];
}

const textOf = ({ content }: Message) => content.flatMap(({ text }) => text || []).join('\n');

const COMMAND = /^<command-name>(.*?)<\/command-name>(?:.*<command-args>(.*)<\/command-args>)?/s;
const TOO_LONG = /^Prompt is too long/i;
const LOCAL = /^<(?:command-name|local-command-\w+|bash-std\w+)>/;

function userEntries(row: Row, message: Message, memory: Memory): Entry[] {
  const { backgroundTaskId, isAsync } = row.toolUseResult;
  const background = Boolean(backgroundTaskId || isAsync);
  const results = message.content
    .filter(({ type }) => type === 'tool_result')
    .flatMap(({ tool_use_id: id, content: text, is_error: isError }): Entry[] => {
      const edit = memory.edits.get(id);
      const result: Entry = { type: 'tool-result', id, text, isError, background };
      memory.edits.delete(id);
      return edit && !isError ? [result, { type: 'edit', id, edits: [edit] }] : [result];
    });
  const text = textOf(message);
  // Words that were typed with an approval follow its result.
  if (results.length > 0)
    return /^[^<[]/.test(text) ? [...results, { type: 'input', text, source: 'person' }] : results;

  if (!row.origin && !row.promptSource) {
    if (text.startsWith('[Request interrupted by user'))
      return [{ type: 'turn-end', outcome: 'interrupted' }];
    const [, name, args = ''] = COMMAND.exec(text) ?? [];
    if (name) memory.command = { text: `${name} ${args}`.trim(), expanded: false };
    if (LOCAL.test(text) || row.isCompactSummary) return [];
    if (row.isMeta && memory.command) memory.command.expanded = true;
    if (row.isMeta) return [];
  }
  memory.command = undefined;
  const mail = mailIn(text);
  const human = row.origin ? row.origin.kind === 'human' : row.promptSource !== 'sdk' && !mail;
  // A prompt with the parent of an earlier one replaces it.
  const position = row.parentUuid === undefined ? undefined : String(row.parentUuid);
  const prompt: Input = { type: 'input', text, shown: mail, source: human ? 'person' : 'program', position };
  return [{ type: 'turn-start' }, prompt];
}

function assistantEntries(row: Row, message: Message, memory: Memory): Entry[] {
  const text = textOf(message);
  if (row.isApiErrorMessage) {
    const failure: Entry = { type: 'turn-end', outcome: 'failed', error: text };
    // Claude may then cut the middle out of what was too long, and no row says so.
    return TOO_LONG.test(text)
      ? [{ type: 'withdrawal' }, { type: 'context', used: Infinity }, failure]
      : [failure];
  }
  if (message.model === '<synthetic>') return [];
  const { id, usage, stop_reason: stop } = message;
  const entries: Entry[] = [{ type: 'turn-start' }];
  if (memory.command?.expanded) entries.push({ type: 'input', text: memory.command.text, source: 'person' });
  memory.command = undefined;
  // Version 2.0 gives no reason for stopping.
  entries.push({ type: 'output', id, text, final: stop ? stop === 'end_turn' : text !== '' });
  for (const { type, id, name, input } of message.content) {
    if (type !== 'tool_use') continue;
    const edit = editOf(name, input);
    if (edit) memory.edits.set(id, edit);
    entries.push({ type: 'tool-call', id, name, input });
  }
  if (!usage) return entries;
  const inputTokens = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
  const outputTokens = usage.output_tokens;
  return [
    ...entries,
    { type: 'usage', id, usage: { inputTokens, outputTokens } },
    { type: 'context', used: inputTokens + outputTokens },
  ];
}

/** What Claude puts before text from its inbox socket, and before a background hook's output. */
const WRAPPER =
  /^(?:Another Claude session sent a message:\n|<task-notification>\n.*\n<\/task-notification>\n<system-reminder>\n[^<\n]*)?/;

/** The part of a text that came from this bus. */
function mailIn(text: string): string | undefined {
  const inner = text.slice(WRAPPER.exec(text)?.[0].length);
  return isMail(inner) ? inner.slice(0, inner.indexOf('>', inner.lastIndexOf('</hcom')) + 1) : undefined;
}
