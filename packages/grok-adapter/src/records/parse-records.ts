import { type Entry, isMail, MAIL_MARK, parseJson, type TurnOutcome, type Usage } from 'hcom-grok/adapter';
import * as v from 'valibot';
import { SENTINEL } from '../sentinel/phrase.ts';

const Event = v.object({
  type: v.picklist(['turn_started', 'first_token', 'permission_resolved', 'turn_ended']),
  outcome: v.optional(v.string()),
});

/** A line of `events.jsonl`, which Grok writes as things happen. */
export const parseEvent = (line: string): v.InferOutput<typeof Event> | undefined =>
  line.includes('"phase_changed"') ? undefined : parseJson(Event, line);

export const outcomeOf = (word: string | undefined): TurnOutcome =>
  word === 'cancelled' || word === 'interrupted' ? 'interrupted' : word === 'error' ? 'failed' : 'done';

const Item = v.object({
  type: v.picklist(['system', 'user', 'tool_result', 'assistant']),
  content: v.nullish(v.union([v.string(), v.array(v.object({ text: v.optional(v.string(), '') }))]), ''),
  tool_calls: v.nullish(v.array(v.unknown()), []),
  prompt_index: v.nullish(v.number()),
  synthetic_reason: v.nullish(v.string()),
});

/** A line of `chat_history.jsonl`: the conversation itself, as a resumed model would be sent it. */
export function decodeHistory(line: string, backgroundWork = false): Entry[] {
  const item = parseJson(Item, line);
  if (!item) return [];
  const text =
    typeof item.content === 'string' ? item.content : item.content.map((part) => part.text).join('\n');
  if (item.type === 'assistant') return [{ type: 'output', text, final: item.tool_calls.length === 0 }];
  if (item.type === 'tool_result') return [{ type: 'tool-result', id: '', text }];
  // With the words of a user's own Stop hook beside our mail, the model's last reply was only a draft.
  if (item.synthetic_reason === 'stop_hook_feedback' && isMail(text) && /<\/hcom[^>]*>$/.test(text))
    return [
      { type: 'turn-end', outcome: 'done', continues: true, backgroundWork },
      { type: 'input', text, source: 'program' },
    ];
  const submitted = item.synthetic_reason
    ? item.synthetic_reason === 'interjection'
    : typeof item.prompt_index === 'number';
  const ours =
    `\n${text}`.includes(`\n${MAIL_MARK} `) || text.includes(`<user_query>\n${SENTINEL}\n</user_query>`);
  return [{ type: 'input', text, source: ours ? 'program' : submitted ? 'person' : 'context' }];
}

const words = v.nullish(v.string());
const Update = v.object({
  params: v.object({
    update: v.variant('sessionUpdate', [
      v.object({
        sessionUpdate: v.literal('turn_completed'),
        agent_result: words,
        usage: v.nullish(v.object({ inputTokens: v.number(), outputTokens: v.number() })),
      }),
      v.object({ sessionUpdate: v.literal('retry_state'), message: words, reason: words }),
    ]),
  }),
});

export interface TurnNews {
  /** This is the last that Grok writes about the turn. */
  closes: boolean;
  usage?: Usage;
  /** What went wrong, if the turn fails. For a rate limit, only a line before the closing one says. */
  error?: string;
}

/** A line of `updates.jsonl`, if it tells how a turn went. */
export function parseTurnNews(line: string): TurnNews | undefined {
  const update = /"turn_completed"|"retry_state"/.test(line)
    ? parseJson(Update, line)?.params.update
    : undefined;
  if (!update) return;
  const closes = update.sessionUpdate === 'turn_completed';
  const error = (closes ? update.agent_result : (update.message ?? update.reason))?.replace(/\s+/g, ' ');
  return { closes, error, usage: closes ? (update.usage ?? undefined) : undefined };
}

const Signals = v.object({
  contextWindowTokens: v.pipe(v.number(), v.minValue(1)),
  contextTokensUsed: v.optional(v.number(), 0),
});

/** The model's window, and how much of it was in use when the last turn ended, from `signals.json`. */
export function parseSignals(text: string): { window: number; used: number } | undefined {
  const signals = parseJson(Signals, text);
  return signals && { window: signals.contextWindowTokens, used: signals.contextTokensUsed };
}
