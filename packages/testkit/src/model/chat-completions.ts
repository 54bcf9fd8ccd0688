import { randomUUID } from 'node:crypto';
import * as v from 'valibot';
import { contextLengthExceeded, openAiError } from './errors.ts';
import { callOf, outputTokensOf, sendEvents, sendJson, type Wire } from './wire.ts';

const Body = v.object({
  messages: v.array(
    v.object({
      role: v.picklist(['system', 'developer', 'user', 'assistant', 'tool']),
      content: v.nullish(v.union([v.string(), v.array(v.object({ text: v.optional(v.string(), '') }))]), ''),
    }),
  ),
  tools: v.nullish(v.array(v.object({ function: v.object({ name: v.string() }) })), []),
});

/** Streamed chat completions. */
export const chatCompletions: Wire = {
  matches: (path) => path.endsWith('/chat/completions'),

  read(body) {
    const { messages, tools } = v.parse(Body, body);
    return {
      messages: messages.map(({ role, content }) => ({
        role: role === 'developer' ? 'system' : role,
        text: typeof content === 'string' ? content : content.map((part) => part.text).join('\n'),
      })),
      tools: tools.map((tool) => tool.function.name),
      aside: tools.length < 2,
    };
  },

  error: openAiError,

  refuse: (response, { tokens, window }) =>
    sendJson(response, 400, openAiError(400, contextLengthExceeded(tokens, window))),

  write(response, reply, request) {
    const { tokens } = request;
    const call = callOf(reply, request);
    const head = { id: randomUUID(), object: 'chat.completion.chunk', created: 0, model: 'scripted' };
    const calls = call && [
      {
        index: 0,
        id: `call_${head.id}`,
        type: 'function',
        function: { name: call.name, arguments: JSON.stringify(call.input) },
      },
    ];
    sendEvents(response, [
      {
        ...head,
        choices: [{ index: 0, delta: { role: 'assistant', content: reply.text, tool_calls: calls } }],
      },
      {
        ...head,
        choices: [{ index: 0, delta: {}, finish_reason: call ? 'tool_calls' : 'stop' }],
        usage: {
          prompt_tokens: tokens,
          completion_tokens: outputTokensOf(reply),
          total_tokens: tokens + outputTokensOf(reply),
        },
      },
      '[DONE]',
    ]);
  },
};
