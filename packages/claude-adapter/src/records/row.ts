import { parseJson } from 'hcom-grok/adapter';
import * as v from 'valibot';

const Text = v.pipe(
  v.nullish(
    v.union([v.string(), v.array(v.union([v.string(), v.object({ text: v.optional(v.string(), '') })]))]),
    '',
  ),
  v.transform((content) =>
    typeof content === 'string'
      ? content
      : content.map((part) => (typeof part === 'string' ? part : part.text)).join('\n'),
  ),
);
const Block = v.object({
  type: v.string(),
  text: v.optional(v.string(), ''),
  id: v.optional(v.string(), ''),
  name: v.optional(v.string(), ''),
  input: v.optional(v.unknown()),
  tool_use_id: v.optional(v.string(), ''),
  content: v.fallback(Text, ''),
  is_error: v.nullish(v.boolean(), false),
});
const Count = v.nullish(v.number(), 0);
const Origin = v.optional(v.object({ kind: v.string() }));
const Row = v.object({
  type: v.picklist(['user', 'assistant', 'attachment', 'system', 'relocated']),
  subtype: v.optional(v.string()),
  uuid: v.optional(v.string()),
  parentUuid: v.nullish(v.string()),
  timestamp: v.optional(v.string()),
  permissionMode: v.optional(v.string()),
  isSidechain: v.optional(v.literal(false)),
  isMeta: v.optional(v.boolean()),
  isCompactSummary: v.optional(v.boolean()),
  isApiErrorMessage: v.optional(v.boolean()),
  relocatedCwd: v.optional(v.string()),
  origin: Origin,
  promptSource: v.optional(v.string()),
  pendingBackgroundAgentCount: Count,
  toolUseResult: v.fallback(
    v.object({ backgroundTaskId: v.optional(v.string()), isAsync: v.optional(v.boolean()) }),
    {},
  ),
  message: v.optional(
    v.object({
      id: v.optional(v.string()),
      model: v.optional(v.string()),
      stop_reason: v.nullish(v.string()),
      content: v.pipe(
        v.unknown(),
        v.transform((content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content)),
        v.array(Block),
      ),
      usage: v.nullish(
        v.object({
          input_tokens: Count,
          cache_read_input_tokens: Count,
          cache_creation_input_tokens: Count,
          output_tokens: Count,
        }),
      ),
    }),
  ),
  attachment: v.optional(
    v.object({
      type: v.string(),
      content: v.fallback(Text, ''),
      prompt: v.fallback(Text, ''),
      commandMode: v.optional(v.string()),
      origin: Origin,
    }),
  ),
  compactMetadata: v.fallback(
    v.object({
      postTokens: v.optional(v.number()),
      preservedMessages: v.optional(v.object({ uuids: v.array(v.string()) })),
    }),
    {},
  ),
  rendered: v.fallback(v.array(v.object({ content: Text })), []),
});
export type Row = v.InferOutput<typeof Row>;
export type Message = NonNullable<Row['message']>;

/** Undefined for a line that is torn, unknown, a subagent's, or mere bookkeeping. */
export const parseRow = (line: string): Row | undefined =>
  // These mirror whole requests, and are most of a file's bytes.
  line.startsWith('{"type":"api-request') ? undefined : parseJson(Row, line);
