// Codex keeps each conversation in a rollout, a file of JSON lines. This finds rollouts and decodes them.
import { readdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { type Entry, type Env, isMail, parseJson, scanFile, transcriptReaders } from 'hcom-grok/adapter';
import * as v from 'valibot';

const Text = v.pipe(
  v.nullish(v.union([v.string(), v.array(v.object({ text: v.optional(v.string()) }))]), ''),
  v.transform((text) => (Array.isArray(text) ? text.flatMap((part) => part.text ?? []).join('\n') : text)),
);
const Item = v.object({
  type: v.string(),
  role: v.optional(v.string()),
  content: Text,
  call_id: v.nullish(v.string(), ''),
  name: v.optional(v.string()),
  arguments: v.optional(v.unknown()),
  input: v.optional(v.unknown()),
  output: Text,
});
const Event = v.object({
  type: v.picklist(['task_started', 'task_complete', 'turn_aborted']),
  model_context_window: v.nullish(v.number()),
  error: v.nullish(v.object({ message: v.string() })),
});
const Line = v.variant('type', [
  v.object({
    type: v.literal('response_item'),
    payload: Item,
    metadata: v.nullish(v.object({ compaction_output: v.optional(v.boolean()) })),
  }),
  v.object({ type: v.literal('event_msg'), payload: Event }),
  v.object({
    type: v.literal('token_usage_record'),
    payload: v.object({ usage: v.object({ input_tokens: v.number(), output_tokens: v.number() }) }),
  }),
  v.object({
    type: v.literal('compacted'),
    payload: v.object({ replacement_history: v.nullish(v.array(v.object({ content: Text })), []) }),
  }),
]);
const Header = v.object({
  payload: v.object({
    cwd: v.string(),
    history_base: v.nullish(v.object({ thread_id: v.string(), end_byte_offset: v.number() })),
  }),
});

const context = (text: string): Entry => ({ type: 'input', text, source: 'context' });
const GOES_ON: Entry = { type: 'output', text: '', final: false };

/** Turns one line of a rollout into entries. A torn or unknown line gives none. */
export function decode(text: string): Entry[] {
  const line = parseJson(Line, text);
  switch (line?.type) {
    case 'response_item':
      // The model writes the summary for a compaction, but that is no answer to the mail before it.
      return line.metadata?.compaction_output ? [] : fromItem(line.payload);
    case 'event_msg':
      return fromEvent(line.payload);
    case 'token_usage_record': {
      const { input_tokens: inputTokens, output_tokens: outputTokens } = line.payload.usage;
      return [
        { type: 'usage', usage: { inputTokens, outputTokens } },
        { type: 'context', used: inputTokens + outputTokens },
      ];
    }
    case 'compacted':
      // Codex may cut what it keeps, so only the text that it lists here can still earn a receipt.
      return [
        { type: 'compaction' },
        ...line.payload.replacement_history.map(({ content }) => context(content)),
      ];
    default:
      return [];
  }
}

function fromItem(item: v.InferOutput<typeof Item>): Entry[] {
  const { type, role, content: text, call_id: id, name = type } = item;
  if (type === 'reasoning') return [GOES_ON];
  // A call is a reply of the model too, and only an output earns receipts.
  if (type.endsWith('_call'))
    return [GOES_ON, { type: 'tool-call', id, name, input: item.arguments ?? item.input }];
  if (type.endsWith('_output')) return [{ type: 'tool-result', id, text: item.output }];
  if (role === 'assistant') return [{ type: 'output', text }];
  // Nobody types to a headless agent, so whatever is not mail is Codex's own context.
  if (role === 'user' && isMail(text)) return [{ type: 'input', text, source: 'program' }];
  return text ? [context(text)] : [];
}

function fromEvent({ type, error, model_context_window: window }: v.InferOutput<typeof Event>): Entry[] {
  if (type === 'task_started')
    return [{ type: 'turn-start' }, { type: 'context', window: window ?? undefined }];
  if (type === 'turn_aborted') return [{ type: 'turn-end', outcome: 'interrupted' }];
  return [{ type: 'turn-end', outcome: error ? 'failed' : 'done', error: error?.message }];
}

async function findRollout(folder: string, id: string): Promise<string | undefined> {
  const names = await readdir(folder, { recursive: true }).catch(() => []);
  const name = names.find((name) => /([\da-f-]{36})\.jsonl$/.exec(name)?.[1] === id);
  return name && join(folder, name);
}

async function readHeader(file: string): Promise<v.InferOutput<typeof Header>['payload'] | undefined> {
  let first = '';
  await scanFile(file, (line) => {
    first = String(line);
    return 'stop';
  });
  return parseJson(Header, first)?.payload;
}

export async function findSession(id: string, env: Env, lastCwd?: string) {
  const home = env.CODEX_HOME || join(env.HOME || homedir(), '.codex');
  const transcript = await findRollout(join(home, 'sessions'), id);
  const header = transcript && (await readHeader(transcript));
  // The header names the folder that the conversation began in, and a resume may have moved it since.
  return header ? { cwd: lastCwd ?? header.cwd, transcript } : undefined;
}

/** Visits the lines that a fork inherits. Its own rollout only says where in its parent's they end. */
export async function scanInherited(file: string, visit: (line: Buffer) => unknown): Promise<void> {
  const base = (await readHeader(file))?.history_base;
  // A rollout is in sessions/YEAR/MONTH/DAY.
  const parent = base && (await findRollout(join(file, '../../../..'), base.thread_id));
  if (!base || !parent) return;
  await scanInherited(parent, visit);
  await scanFile(parent, (line, offset) => (offset < base.end_byte_offset ? visit(line) : 'stop'));
}

export const { readTranscript } = transcriptReaders({
  decoder: () => decode,
  kind: "a rollout in Codex's sessions folder",
  scan: (file, visit) => scanInherited(file, visit).then(() => scanFile(file, visit)),
});
