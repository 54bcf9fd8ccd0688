import { randomUUID } from 'node:crypto';
import * as v from 'valibot';
import { anthropicError } from './errors.ts';
import { type ModelMessage, outputTokensOf, sendEvents, sendJson, type Wire } from './wire.ts';

const Text = v.pipe(
  v.optional(v.union([v.string(), v.array(v.object({ text: v.optional(v.string(), '') }))]), ''),
  v.transform((content) =>
    typeof content === 'string' ? content : content.map(({ text }) => text).join('\n'),
  ),
);
const Block = v.object({ type: v.string(), text: v.optional(v.string(), ''), content: Text });
const Body = v.object({
  system: Text,
  messages: v.array(
    v.object({
      role: v.picklist(['system', 'user', 'assistant']),
      content: v.union([v.string(), v.array(Block)]),
    }),
  ),
  tools: v.optional(v.array(v.object({ name: v.string() })), []),
});

/** The streamed Messages API. */
export const anthropicMessages: Wire = {
  matches: (path) => path.endsWith('/v1/messages'),

  read(body) {
    const { system, messages, tools } = v.parse(Body, body);
    const spoken = messages.flatMap(({ role, content }): ModelMessage[] =>
      typeof content === 'string'
        ? [{ role, text: content }]
        : content.map((block) =>
            block.type === 'tool_result' ? { role: 'tool', text: block.content } : { role, text: block.text },
          ),
    );
    return {
      messages: [{ role: 'system', text: system }, ...spoken],
      tools: tools.map(({ name }) => name),
      aside: tools.length < 2,
    };
  },

  error: anthropicError,

  refuse: (response, { tokens, window }) =>
    sendJson(response, 400, anthropicError(400, `prompt is too long: ${tokens} tokens > ${window} maximum`)),

  write(response, reply, { tokens }) {
    const id = randomUUID().replaceAll('-', '');
    const call = reply.run ? { name: 'Bash', input: { command: reply.run } } : reply.tool;
    const blocks: [start: object, delta: object][] = [];
    if (reply.text)
      blocks.push([
        { type: 'text', text: '' },
        { type: 'text_delta', text: reply.text },
      ]);
    if (call)
      blocks.push([
        { type: 'tool_use', id: `toolu_${id}`, name: call.name, input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(call.input) },
      ]);
    const head = { id: `msg_${id}`, type: 'message', role: 'assistant', model: 'scripted', content: [] };
    sendEvents(response, [
      { type: 'message_start', message: { ...head, usage: { input_tokens: tokens, output_tokens: 1 } } },
      ...blocks.flatMap(([content_block, delta], index) => [
        { type: 'content_block_start', index, content_block },
        { type: 'content_block_delta', index, delta },
        { type: 'content_block_stop', index },
      ]),
      {
        type: 'message_delta',
        delta: { stop_reason: call ? 'tool_use' : 'end_turn' },
        usage: { output_tokens: outputTokensOf(reply) },
      },
      { type: 'message_stop' },
    ]);
  },
};
