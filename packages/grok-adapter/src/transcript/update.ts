import { type Edit, type Exchange, isMail } from 'hcom-grok/adapter';
import * as v from 'valibot';

/** A line of `updates.jsonl` that matters to a transcript, with Grok's wrappers taken off. */
export type Update =
  /** One block of a prompt. What joins a running turn has no `index`, and neither has a `!` command. */
  | { kind: 'prompt'; text: string; attached: boolean; index?: number; interjected: boolean; at?: number }
  | { kind: 'stop-mail'; text: string; at?: number }
  | { kind: 'text'; text: string }
  | ({ kind: 'call' | 'progress'; id: string; name: string; input: unknown } & ToolState)
  | { kind: 'end'; outcome: Exchange['outcome']; error?: string }
  | { kind: 'rewind'; index: number };

interface ToolState {
  /** Set once the call has finished. */
  result: string | undefined;
  isError: boolean;
  edits: Edit[];
}

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

const text = v.nullish(v.string());
const Prompt = v.object({
  content: v.object({
    text,
    resource: v.nullish(v.object({ text })),
    _meta: v.nullish(v.object({ displayText: text, bash_command: text })),
  }),
  _meta: v.nullish(
    v.object({ promptIndex: v.optional(v.number()), hideFromScrollback: v.nullish(v.boolean()) }),
  ),
});
const Tool = v.object({
  sessionUpdate: v.string(),
  toolCallId: v.string(),
  title: text,
  status: text,
  content: v.nullish(
    v.array(v.object({ content: v.nullish(v.object({ text })), path: text, oldText: text, newText: text })),
  ),
  rawInput: v.optional(v.unknown()),
  rawOutput: v.optional(v.unknown()),
  _meta: v.nullish(v.object({ 'x.ai/tool': v.nullish(v.object({ name: text })) })),
});
const Said = v.object({ content: v.object({ text: v.string() }) });
const Ended = v.object({ stop_reason: text, agent_result: text });
const Annotation = v.object({ message: v.string() });
const Rewind = v.object({ target_prompt_index: v.number() });
const Line = v.object({
  params: v.object({
    update: v.custom<Record<string, unknown>>(isRecord),
    _meta: v.nullish(v.object({ agentTimestampMs: v.optional(v.number()) })),
  }),
});

const STOP_FEEDBACK = '↩ Stop hook feedback, continuing: ';

/** Undefined for a torn line, and for anything that a transcript does not show. */
export function decodeUpdate(line: string): Update | undefined {
  const parsed = v.safeParse(Line, parseJson(withoutRawOutput(line)));
  if (!parsed.success) return undefined;
  const { update, _meta } = parsed.output.params;
  const at = _meta?.agentTimestampMs;
  // A variant schema would build an issue for each kind that it tries first.
  const as = <T>(schema: v.GenericSchema<unknown, T>, read: (fields: T) => Update | undefined) => {
    const fields = v.safeParse(schema, update);
    return fields.success ? read(fields.output) : undefined;
  };
  switch (update.sessionUpdate) {
    case 'user_message_chunk':
      return as(Prompt, (prompt) => readPrompt(prompt, at));
    case 'agent_message_chunk':
      return as(Said, ({ content }) => ({ kind: 'text', text: content.text }));
    case 'tool_call':
    case 'tool_call_update':
      return as(Tool, readTool);
    case 'hook_annotation':
      return as(Annotation, ({ message }) => {
        const body = message.slice(STOP_FEEDBACK.length);
        return message.startsWith(STOP_FEEDBACK) && isMail(body)
          ? { kind: 'stop-mail', text: body, at }
          : undefined;
      });
    case 'turn_completed':
      return as(Ended, ({ stop_reason, agent_result }) =>
        stop_reason === 'error' || stop_reason === 'rate_limit'
          ? { kind: 'end', outcome: 'failed', error: agent_result ?? stop_reason.replace('_', ' ') }
          : { kind: 'end', outcome: stop_reason === 'cancelled' ? 'interrupted' : 'done' },
      );
    case 'rewind_marker':
      return as(Rewind, ({ target_prompt_index }) => ({ kind: 'rewind', index: target_prompt_index }));
  }
}

export function parseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

const RAW_OUTPUT = ',"rawOutput":{"type":"';
const SHOWN_TEXT =
  /"status":"completed","content":\[\{"type":"content","content":\{"type":"text","text":"[^"]/;
const EXIT_CODE = /^"exit_code":-?\d+/;

/**
 * Most of a file is the raw output of commands and reads, which repeats the text shown before it, once as
 * an array of numbers. Cutting it off before parsing halves the work. Quotes inside strings are escaped,
 * so no content can pass for these keys.
 */
function withoutRawOutput(line: string): string {
  if (!line.endsWith('}}}') || !SHOWN_TEXT.test(line.slice(0, 400))) return line;
  const start = line.indexOf(RAW_OUTPUT);
  const type = start + RAW_OUTPUT.length;
  if (start === -1) return line;
  if (line.startsWith('ReadFile"', type)) return `${line.slice(0, start)}}}}`;
  if (!line.startsWith('Bash"', type)) return line;
  const exitCode = EXIT_CODE.exec(line.slice(line.lastIndexOf('"exit_code":')))?.[0];
  return exitCode ? `${line.slice(0, type)}Bash",${exitCode}}}}}` : line;
}

const INTERJECTION = /^The user sent a message while you were working:\n<user_query>\n(.*)\n<\/user_query>/s;

function readPrompt({ content, _meta }: v.InferOutput<typeof Prompt>, at: number | undefined): Update {
  const index = _meta?.promptIndex;
  const command = content._meta?.bash_command;
  const prompt = (text: string, { attached = false, interjected = false } = {}): Update => ({
    kind: 'prompt',
    text,
    index,
    at,
    attached,
    interjected,
  });
  if (command) return prompt(`! ${command}`);
  if (typeof content.text !== 'string') {
    const attachment = content.resource?.text ?? '';
    return prompt(isMail(attachment) ? attachment : '', { attached: true });
  }
  const inner = INTERJECTION.exec(content.text)?.[1];
  const shown = content._meta?.displayText ?? inner ?? content.text;
  return prompt(_meta?.hideFromScrollback && !isMail(shown) ? '' : shown, {
    interjected: index === undefined && inner !== undefined,
  });
}

function readTool(update: v.InferOutput<typeof Tool>): Update {
  const blocks = update.content ?? [];
  const output = isRecord(update.rawOutput) ? update.rawOutput : {};
  const finished = update.status === 'completed' || update.status === 'failed';
  const shown = () =>
    blocks
      .map((block) => block.content?.text)
      .filter((shownText) => typeof shownText === 'string')
      .join('\n');
  return {
    kind: update.sessionUpdate === 'tool_call' ? 'call' : 'progress',
    id: update.toolCallId,
    name: update._meta?.['x.ai/tool']?.name ?? update.title ?? '',
    // Later updates repeat the input in Grok's internal form.
    input: update.sessionUpdate === 'tool_call' ? update.rawInput : undefined,
    result: finished ? matchesOf(output) || shown() || textOf(update.rawOutput) : undefined,
    // A command that exits with an error still counts as completed.
    isError: update.status === 'failed' || (finished && output.type === 'Bash' && Boolean(output.exit_code)),
    edits: blocks.flatMap(({ path, oldText, newText }) =>
      path && typeof newText === 'string' ? { path, oldText: oldText ?? '', newText } : [],
    ),
  };
}

/** A search shows only a count, and keeps its matches as bytes. */
function matchesOf({ type, stdout }: Record<string, unknown>): string {
  return type === 'GrepSearch' && Array.isArray(stdout) && stdout.every(Number.isInteger)
    ? Buffer.from(stdout).toString()
    : '';
}

/** Each tool has its own shape of output, with the text at the top or under the name of a variant. */
function textOf(output: unknown): string {
  if (!isRecord(output)) return typeof output === 'string' ? output : '';
  for (const part of [output, ...Object.values(output).filter(isRecord)]) {
    const found = part.output_for_prompt ?? part.tool_output_for_prompt ?? part.content;
    if (typeof found === 'string') return found;
  }
  return JSON.stringify(output);
}
