import * as v from 'valibot';

// The lines of a rollout that we read.

const Text = v.pipe(
  v.nullish(v.union([v.string(), v.array(v.object({ text: v.optional(v.string()) }))]), ''),
  v.transform((text) =>
    typeof text === 'string' ? text : text.flatMap((part) => part.text ?? []).join('\n'),
  ),
);
const string = v.nullish(v.string(), '');

export const Item = v.object({
  type: v.string(),
  role: string,
  content: Text,
  call_id: string,
  name: v.optional(v.string()),
  arguments: v.optional(v.unknown()),
  input: v.optional(v.unknown()),
  action: v.optional(v.unknown()),
  output: Text,
  internal_chat_message_metadata_passthrough: v.nullish(
    v.object({ content_item_kinds: v.nullish(v.array(v.string())) }),
  ),
});
export const Change = v.object({
  type: v.string(),
  content: string,
  unified_diff: string,
  move_path: v.nullish(v.string()),
});
export const Event = v.variant('type', [
  v.object({
    type: v.literal('task_started'),
    turn_id: v.nullish(v.string()),
    model_context_window: v.nullish(v.number()),
  }),
  v.object({
    type: v.picklist(['task_complete', 'turn_aborted']),
    turn_id: v.nullish(v.string()),
    error: v.nullish(v.object({ message: v.string() })),
  }),
  v.object({
    type: v.literal('item_completed'),
    item: v.variant('type', [
      v.object({
        type: v.literal('FileChange'),
        id: v.string(),
        status: v.string(),
        changes: v.record(v.string(), Change),
      }),
      v.object({
        type: v.literal('CommandExecution'),
        id: v.string(),
        status: v.string(),
        command: v.array(v.string()),
        aggregated_output: string,
      }),
    ]),
  }),
  v.object({ type: v.picklist(['user_message', 'agent_message']), message: v.string() }),
]);
export const Line = v.variant('type', [
  v.object({
    type: v.literal('response_item'),
    timestamp: v.string(),
    payload: Item,
    metadata: v.nullish(v.object({ compaction_output: v.optional(v.boolean()) })),
  }),
  v.object({ type: v.literal('event_msg'), payload: Event }),
  // The first versions wrote each item bare.
  v.object({
    ...Item.entries,
    type: v.picklist(['message', 'function_call', 'function_call_output', 'local_shell_call']),
  }),
  v.object({
    type: v.literal('token_usage_record'),
    payload: v.object({ usage: v.object({ input_tokens: v.number(), output_tokens: v.number() }) }),
  }),
  v.object({
    type: v.literal('compacted'),
    payload: v.object({ replacement_history: v.nullish(v.array(v.object({ content: Text })), []) }),
  }),
]);
