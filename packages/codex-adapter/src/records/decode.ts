import { type Decode, type Edit, type Entry, isMail, parseJson } from 'hcom-grok/adapter';
import * as v from 'valibot';
import { type Change, type Event, type Item, Line } from './lines.ts';

// A result has no flag for failure. A command's has a heading, and a refusal is a sentence in its place.
const FAILED =
  /^(?:(?:Chunk ID|Wall time|Output):.*\n)*(?:Process exited with code|Exit code:) -?[1-9]|^(?:\w+ (?:verification )?failed|failed to|unsupported |aborted|patch rejected|approval policy is)|"metadata":\{"exit_code":-?[1-9]/;

/** What earlier lines said that a later one needs. */
interface Memory {
  hasItems: boolean;
  /** In code mode the model calls its tools from a script. Those calls are reported in the script's place. */
  script?: { call: Entry; madeCalls: boolean };
}

/** Makes a decoder for one rollout. The start and the end of a turn have the turn's id as their `row`. */
export function rolloutDecoder(): Decode {
  const memory: Memory = { hasItems: false };
  return (text) => {
    const line = parseJson(Line, text);
    switch (line?.type) {
      case 'response_item':
        memory.hasItems = true;
        // A summary is the model's work, but no answer.
        return line.metadata?.compaction_output
          ? []
          : fromItem(line.payload, memory, Date.parse(line.timestamp));
      case 'event_msg':
        return fromEvent(line.payload, memory);
      case 'token_usage_record': {
        const { input_tokens: inputTokens, output_tokens: outputTokens } = line.payload.usage;
        return [
          { type: 'usage', usage: { inputTokens, outputTokens } },
          { type: 'context', used: inputTokens + outputTokens },
        ];
      }
      case 'compacted':
        return [
          { type: 'compaction' },
          ...line.payload.replacement_history.map(({ content }) => context(content)),
        ];
      default:
        return line ? fromItem(line, memory) : [];
    }
  };
}

const context = (text: string): Entry => ({ type: 'input', text, source: 'context' });
const SCRIPT_TOOLS = ['exec', 'wait'];
const GOES_ON: Entry = { type: 'output', text: '', final: false };

function fromItem(item: v.InferOutput<typeof Item>, memory: Memory, at?: number): Entry[] {
  const { type, role, content: text, call_id: id, output } = item;
  if (type === 'reasoning') return [GOES_ON];
  if (type.endsWith('_output')) {
    const { script } = memory;
    const result: Entry = { type: 'tool-result', id, text: output, isError: FAILED.test(output) };
    memory.script = undefined;
    return script && !script.madeCalls ? [script.call, result] : [result];
  }
  if (type.endsWith('_call')) {
    const parsed = typeof item.arguments === 'string' ? parseJson(v.unknown(), item.arguments) : undefined;
    const input = parsed ?? item.arguments ?? item.input ?? item.action;
    const call: Entry = { type: 'tool-call', id, name: item.name ?? type.replace(/_call$/, ''), input };
    // A script that is still running is waited for with another call.
    memory.script = SCRIPT_TOOLS.includes(item.name ?? '') ? { call, madeCalls: false } : undefined;
    return memory.script ? [GOES_ON] : [GOES_ON, call];
  }
  if (role === 'assistant') return [{ type: 'output', text }];
  if (role === 'developer') return [context(text)];
  if (role !== 'user') return [];
  if (isMail(text)) return [{ type: 'input', text, source: 'program', at }];
  // Codex gives its own context in the user's role too. Older rollouts do not say which is which.
  const kinds = item.internal_chat_message_metadata_passthrough?.content_item_kinds;
  const typed = kinds?.some((kind) => kind.startsWith('user.')) ?? !/^(?:<\w+>|# AGENTS\.md)/.test(text);
  return [typed ? { type: 'input', text, source: 'person', at } : context(text)];
}

function fromWork(
  item: Extract<v.InferOutput<typeof Event>, { type: 'item_completed' }>['item'],
  { script }: Memory,
): Entry[] {
  const { id } = item;
  const isError = item.status !== 'completed';
  const isPatch = item.type === 'FileChange';
  const edited: Entry[] =
    isPatch && !isError ? [{ type: 'edit', id, edits: Object.entries(item.changes).map(toEdit) }] : [];
  if (!script) return edited;
  script.madeCalls = true;
  const call = isPatch
    ? { name: 'apply_patch', input: Object.keys(item.changes).join(' ') }
    : { name: 'exec_command', input: { cmd: item.command.at(-1) } };
  const text = isPatch ? '' : item.aggregated_output;
  return [
    { type: 'tool-call', id, ...call },
    { type: 'tool-result', id, text, isError, unseen: true },
    ...edited,
  ];
}

function fromEvent(event: v.InferOutput<typeof Event>, memory: Memory): Entry[] {
  if (event.type === 'item_completed') return fromWork(event.item, memory);
  if ('message' in event) {
    // These repeat the items, in a rollout that has any.
    if (memory.hasItems) return [];
    const text = event.message;
    const source = isMail(text) ? 'program' : 'person';
    return [event.type === 'agent_message' ? { type: 'output', text } : { type: 'input', text, source }];
  }
  const row = event.turn_id ?? undefined;
  if (event.type === 'task_started')
    return [
      { type: 'turn-start', row },
      { type: 'context', window: event.model_context_window ?? undefined },
    ];
  if (event.type === 'turn_aborted') return [{ type: 'turn-end', outcome: 'interrupted', row }];
  if (!event.error) return [{ type: 'turn-end', outcome: 'done', row }];
  const { message } = event.error;
  const body = parseJson(v.object({ error: v.object({ message: v.string() }) }), message);
  return [{ type: 'turn-end', outcome: 'failed', error: body?.error.message ?? message, row }];
}

function toEdit([path, change]: [string, v.InferOutput<typeof Change>]): Edit {
  if (change.type === 'add') return { path, oldText: '', newText: change.content };
  if (change.type === 'delete') return { path, oldText: change.content, newText: '' };
  const lines = change.unified_diff.split(/(?<=\n)/);
  const side = (sign: string) =>
    lines.flatMap((line) => (line[0] === sign || line[0] === ' ' ? line.slice(1) : [])).join('');
  return { path: change.move_path ?? path, oldText: side('-'), newText: side('+') };
}
