import { isMail } from 'hcom-grok/adapter';
import * as v from 'valibot';
import { parseJson } from './update.ts';

const Item = v.variant('type', [
  v.object({
    type: v.literal('assistant'),
    content: v.nullish(v.string(), ''),
    tool_calls: v.nullish(v.array(v.object({ id: v.string() })), []),
  }),
  v.object({
    type: v.literal('user'),
    content: v.array(v.object({ text: v.optional(v.string(), '') })),
    synthetic_reason: v.nullish(v.string()),
  }),
]);

const TOOL_CONTEXT = /^<system-reminder>\nContext from PostToolUse hook [^\n]*\n(.*)\n<\/system-reminder>$/s;
const TOOL_RESULT = '{"type":"tool_result"';

/**
 * What only `chat_history.jsonl` says about mail that came by a hook. That file is what the model is sent,
 * so it forgets all that a compaction replaced.
 */
export class HookMail {
  /** Mail that followed a batch of tool calls, by the id of the last call. */
  readonly afterCall = new Map<string, string[]>();
  /** The answer that a Stop hook's mail followed, by the mail. `updates.jsonl` joins it to the next answer. */
  readonly answerBefore = new Map<string, string>();
  #lastCall: string | undefined;
  #answer = '';

  add(line: string | Buffer): void {
    if (line.slice(0, TOOL_RESULT.length).toString() === TOOL_RESULT) return;
    const parsed = v.safeParse(Item, parseJson(line.toString()));
    if (!parsed.success) return;
    const item = parsed.output;
    if (item.type === 'assistant') {
      this.#lastCall = item.tool_calls.at(-1)?.id;
      this.#answer = this.#lastCall === undefined ? this.#answer + item.content : '';
      return;
    }

    const text = item.content.map((block) => block.text).join('');
    if (item.synthetic_reason === 'stop_hook_feedback') {
      if (!isMail(text)) return;
      this.answerBefore.set(text, this.#answer);
    } else if (item.synthetic_reason === 'system_reminder') {
      const mail = TOOL_CONTEXT.exec(text)?.[1] ?? '';
      if (!isMail(mail) || this.#lastCall === undefined) return;
      this.afterCall.set(this.#lastCall, [...(this.afterCall.get(this.#lastCall) ?? []), mail]);
    }
    this.#answer = '';
  }
}
