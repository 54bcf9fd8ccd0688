import * as v from 'valibot';
import { googleError } from './errors.ts';
import { type ModelMessage, outputTokensOf, sendEvents, sendJson, type Wire } from './wire.ts';

const Part = v.object({
  text: v.optional(v.string()),
  functionResponse: v.optional(v.object({ response: v.record(v.string(), v.unknown()) })),
});
const Body = v.object({
  systemInstruction: v.optional(v.object({ parts: v.array(Part) })),
  contents: v.array(v.object({ role: v.picklist(['user', 'model']), parts: v.array(Part) })),
  generationConfig: v.optional(v.object({ responseMimeType: v.optional(v.string()) })),
  tools: v.optional(
    v.array(v.object({ functionDeclarations: v.optional(v.array(v.object({ name: v.string() })), []) })),
    [],
  ),
});

function messageOf(role: ModelMessage['role'], part: v.InferOutput<typeof Part>): ModelMessage {
  if (!part.functionResponse) return { role, text: part.text ?? '' };
  return { role: 'tool', text: Object.values(part.functionResponse.response).join('\n') };
}

/** Gemini's `generateContent`. A turn is streamed, and a summary is not. */
export const generateContent: Wire = {
  matches: (path) => /:(?:streamG|g)enerateContent$/.test(path),

  read(body) {
    const { systemInstruction, contents, tools, generationConfig } = v.parse(Body, body);
    const names = tools.flatMap((tool) => tool.functionDeclarations.map(({ name }) => name));
    return {
      messages: [
        ...(systemInstruction?.parts ?? []).map((part) => messageOf('system', part)),
        ...contents.flatMap(({ role, parts }) =>
          parts.map((part) => messageOf(role === 'model' ? 'assistant' : 'user', part)),
        ),
      ],
      tools: names,
      aside: names.length === 0,
      wantsJson: generationConfig?.responseMimeType === 'application/json',
    };
  },

  error: googleError,

  refuse(response, { tokens, window }) {
    const words = `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${window}).`;
    sendJson(response, 400, googleError(400, words));
  },

  write(response, reply, { path, tokens }) {
    const { text, run, tool } = reply;
    const call = run ? { name: 'run_shell_command', input: { command: run } } : tool;
    const parts = [
      ...(text === undefined ? [] : [{ text }]),
      ...(call ? [{ functionCall: { name: call.name, args: call.input } }] : []),
    ];
    const body = {
      candidates: [{ index: 0, content: { role: 'model', parts }, finishReason: 'STOP' }],
      usageMetadata: {
        promptTokenCount: tokens,
        candidatesTokenCount: outputTokensOf(reply),
        totalTokenCount: tokens + outputTokensOf(reply),
      },
    };
    if (path.endsWith(':generateContent')) sendJson(response, 200, body);
    else sendEvents(response, [body]);
  },
};
