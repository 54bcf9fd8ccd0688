import { parseJson, type TurnEnd } from 'hcom-grok/adapter';
import * as v from 'valibot';

export const STREAM_ARGS =
  '--print --input-format stream-json --output-format stream-json --verbose --permission-prompt-tool stdio'.split(
    ' ',
  );

const Message = v.variant('type', [
  v.object({ type: v.literal('system'), subtype: v.literal('init') }),
  v.object({ type: v.picklist(['user', 'assistant']), uuid: v.string(), parent_tool_use_id: v.null() }),
  v.object({
    type: v.literal('result'),
    is_error: v.boolean(),
    terminal_reason: v.nullish(v.string(), ''),
    result: v.optional(v.string()),
    errors: v.optional(v.array(v.string()), []),
  }),
  v.object({
    type: v.literal('control_request'),
    request_id: v.string(),
    request: v.object({
      subtype: v.string(),
      tool_name: v.optional(v.string(), ''),
      input: v.optional(v.unknown()),
    }),
  }),
  v.object({ type: v.literal('control_cancel_request'), request_id: v.string() }),
  v.object({
    type: v.literal('control_response'),
    response: v.object({ request_id: v.string(), response: v.optional(v.unknown()) }),
  }),
]);
export type StreamMessage = v.InferOutput<typeof Message>;

/** Undefined for a line of Claude's output that we have no use for. */
export const decodeMessage = (line: string): StreamMessage | undefined => parseJson(Message, line);

export function endingOf(result: Extract<StreamMessage, { type: 'result' }>): TurnEnd {
  if (result.terminal_reason.startsWith('aborted')) return { type: 'turn-end', outcome: 'interrupted' };
  if (!result.is_error) return { type: 'turn-end', outcome: 'done' };
  return { type: 'turn-end', outcome: 'failed', error: result.result || result.errors.join('; ') };
}

const LoggedOut = v.object({
  account: v.object({
    tokenSource: v.literal('none'),
    apiProvider: v.literal('firstParty'),
    apiKeySource: v.optional(v.literal('none')),
  }),
});

/** Takes the answer to `initialize`. */
export const isLoggedOut = (answer: unknown): boolean => v.is(LoggedOut, answer);

/** With `verbatim`, Claude runs no slash command and attaches no `@path`. */
export const userMessage = (content: string, verbatim: boolean): object => ({
  type: 'user',
  message: { role: 'user', content },
  client_composed: verbatim,
});

export const permissionAnswer = (id: string, allowed: boolean, input: unknown): object => ({
  type: 'control_response',
  response: {
    subtype: 'success',
    request_id: id,
    response: allowed
      ? { behavior: 'allow', updatedInput: input }
      : { behavior: 'deny', message: 'The user did not permit this.' },
  },
});

export const unsupported = (id: string): object => ({
  type: 'control_response',
  response: { subtype: 'error', request_id: id, error: 'This client does not support that request.' },
});
