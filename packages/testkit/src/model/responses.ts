import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import * as v from 'valibot';
import { asScript, nestedTools } from './code-mode.ts';
import { contextLengthExceeded, openAiError } from './errors.ts';
import { callOf, type ModelMessage, outputTokensOf, type Reply, sendEvents, type Wire } from './wire.ts';

const Text = v.pipe(
  v.nullish(v.union([v.string(), v.array(v.object({ text: v.optional(v.string(), '') }))]), ''),
  v.transform((text) => (typeof text === 'string' ? text : text.map((part) => part.text).join('\n'))),
);
const Named = v.object({
  type: v.string(),
  name: v.optional(v.string()),
  description: v.nullish(v.string(), ''),
});
/** A namespace holds tools of its own. */
const Tools = v.pipe(
  v.nullish(v.array(v.object({ ...Named.entries, tools: v.optional(v.array(Named)) })), []),
  v.transform((tools) => tools.flatMap((tool) => tool.tools ?? [tool])),
);
const Item = v.object({
  type: v.optional(v.string(), 'message'),
  role: v.optional(v.picklist(['system', 'developer', 'user', 'assistant']), 'assistant'),
  content: Text,
  output: Text,
  tools: Tools,
});
const Body = v.object({
  instructions: Text,
  input: v.array(Item),
  tools: Tools,
  text: v.nullish(v.object({ format: v.optional(v.unknown()) })),
});

function toMessage({ type, role, content, output }: v.InferOutput<typeof Item>): ModelMessage {
  if (type.endsWith('_output')) return { role: 'tool', text: output };
  return { role: role === 'developer' ? 'system' : role, text: content };
}

/** A tool whose input is a string is a free-form one, such as `apply_patch`. */
const toCall = (name: string, input: unknown, call_id: string) =>
  typeof input === 'string'
    ? { type: 'custom_tool_call', call_id, name, input }
    : { type: 'function_call', call_id, name, arguments: JSON.stringify(input) };

/** An item is announced with no text, which then comes in deltas. */
const emptied = (item: object) =>
  'summary' in item ? { summary: [] } : 'content' in item && { content: [] };

const THOUGHT = 'Thinking it over.';
const usageOf = (tokens: number, reply: Reply) => ({
  input_tokens: tokens,
  input_tokens_details: { cached_tokens: 0 },
  output_tokens: outputTokensOf(reply),
  output_tokens_details: { reasoning_tokens: 4 },
  total_tokens: tokens + outputTokensOf(reply),
});

/** Sends one response: its start, the events, and its end. */
function stream(
  response: ServerResponse,
  id: string,
  events: object[],
  end: { status: string; [field: string]: unknown },
): void {
  const head = { id, object: 'response', created_at: 0, model: 'scripted', output: [] };
  const all = [
    { type: 'response.created', response: { ...head, status: 'in_progress' } },
    ...events,
    { type: `response.${end.status}`, response: { ...head, ...end } },
  ];
  sendEvents(
    response,
    all.map((event, sequence_number) => ({ ...event, sequence_number })),
  );
}

/** The streamed Responses API. Every reply begins with reasoning, as a real model's does. */
export const responses: Wire = {
  matches: (path) => path.endsWith('/responses'),

  read(body) {
    const { instructions, input, tools, text } = v.parse(Body, body);
    // Codex's newer models are given their tools as an item of the input.
    const offered = [...tools, ...input.flatMap((item) => item.tools)];
    const exec = offered.find(({ name }) => name === 'exec');
    return {
      messages: [
        ...(instructions ? [{ role: 'system' as const, text: instructions }] : []),
        ...input.map(toMessage),
      ],
      tools: offered.map(({ name, type }) => name ?? type),
      nested: exec && nestedTools(exec.description),
      aside: text?.format !== undefined,
    };
  },

  error: openAiError,

  refuse: (response, { tokens, window }) =>
    stream(response, randomUUID(), [], { status: 'failed', error: contextLengthExceeded(tokens, window) }),

  write(response, reply, request) {
    const id = randomUUID();
    const wanted = callOf(reply, request);
    const scripted = wanted && request.nested && !request.tools.includes(wanted.name);
    const call = scripted ? asScript(wanted, request.prints) : wanted;
    const text = reply.text ?? (call ? undefined : '');
    const summary = [{ type: 'summary_text', text: THOUGHT }];
    const output: object[] = [{ type: 'reasoning', id: `rs_${id}`, summary, encrypted_content: id }];
    const deltas: object[] = [
      {
        type: 'response.reasoning_summary_text.delta',
        item_id: `rs_${id}`,
        summary_index: 0,
        delta: THOUGHT,
      },
    ];
    if (text !== undefined) {
      const content = [{ type: 'output_text', text, annotations: [] }];
      output.push({ type: 'message', id: `msg_${id}`, role: 'assistant', status: 'completed', content });
      deltas.push({
        type: 'response.output_text.delta',
        item_id: `msg_${id}`,
        content_index: 0,
        delta: text,
      });
    }
    if (call) output.push(toCall(call.name, call.input, `call_${id}`));
    const events = output.flatMap((item, output_index) => [
      { type: 'response.output_item.added', output_index, item: { ...item, ...emptied(item) } },
      ...deltas.slice(output_index, output_index + 1).map((delta) => ({ ...delta, output_index })),
      { type: 'response.output_item.done', output_index, item },
    ]);
    stream(response, id, events, { status: 'completed', output, usage: usageOf(request.tokens, reply) });
  },
};
