import type { Activity, TurnOutcome, Usage } from '../events.ts';
import { holdsPrimer } from '../mail/primer.ts';
import type { Entry, Input, Output, TurnEnd } from './entry.ts';
import { isApiOutage } from './outage.ts';
import { summarizeCall } from './summary.ts';

export interface Turn {
  /** The record shows no input or output in it yet. */
  readonly empty: boolean;
  /** The model has begun to reply. */
  readonly spoke: boolean;
  /** The model's last reply was final, and nothing has come since, so the turn is probably ending. */
  readonly final: boolean;
  /** The text of the model's last reply. */
  readonly lastWords: string;
  /** Its earlier replies, and the fragments of the one that is streaming. */
  readonly earlierWords: string;
  readonly streaming: string;
  readonly backgroundWork: boolean;
  readonly usage: Usage | undefined;
}

/** All that core knows of the conversation in front. It is derived from entries alone. */
export interface Conversation {
  /** Undefined between turns. */
  readonly turn: Turn | undefined;
  /** How many turns have begun. */
  readonly turns: number;
  /** The input that the model has not replied to, oldest first. */
  readonly unanswered: readonly { text: string; position?: string; row?: string }[];
  /** Whether the newest primer in the conversation is this agent's. */
  readonly primer: 'absent' | 'unanswered' | 'answered';
  /** In tokens, where the tool reports them. */
  readonly context: { readonly used?: number; readonly window?: number };
  readonly lastReplyId: string | undefined;
  readonly lastUsage: { readonly id?: string; readonly usage: Usage } | undefined;
}

export interface EndedTurn {
  outcome: TurnOutcome;
  /** The model's last words. */
  text: string;
  error?: string;
  outage?: boolean;
  backgroundWork?: boolean;
  continues?: boolean;
}

/** What an entry means for the rest of the host. */
export type Effect =
  /** The first three are the steps of a receipt. */
  | { type: 'recorded'; text: string; reorderable: boolean }
  | { type: 'answered' }
  | { type: 'withdrawn'; text: string }
  /** The person submitted a prompt of their own. */
  | { type: 'prompted' }
  | { type: 'ended'; turn: EndedTurn }
  | { type: 'spent'; usage: Usage }
  | Activity;

export interface Reading {
  /** This agent's primer. */
  primer: string;
  /** The entry is from before now. It counts for receipts, and starts or logs nothing. */
  history: boolean;
}

type Result = [Conversation, Effect[]];

export const NO_CONVERSATION: Conversation = {
  turn: undefined,
  turns: 0,
  unanswered: [],
  primer: 'absent',
  context: {},
  lastReplyId: undefined,
  lastUsage: undefined,
};

const NEW_TURN: Turn = {
  empty: true,
  spoke: false,
  final: false,
  lastWords: '',
  earlierWords: '',
  streaming: '',
  backgroundWork: false,
  usage: undefined,
};
const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0 };
/** A low figure, so that the estimate of what new input takes up errs on the large side. */
const BYTES_PER_TOKEN = 3;

const paragraphs = (...texts: string[]) => texts.filter(Boolean).join('\n\n');
const inTurn = (state: Conversation, change: Partial<Turn>): Conversation =>
  state.turn ? { ...state, turn: { ...state.turn, ...change } } : state;

/** What the model has said so far in the running turn. */
export const liveText = ({ turn }: Conversation): string =>
  turn ? paragraphs(turn.earlierWords, turn.lastWords, turn.streaming) : '';

/** The conversation after one more entry, and what follows from that entry. */
export function reduce(state: Conversation, entry: Entry, reading: Reading): Result {
  switch (entry.type) {
    case 'input':
      return onInput(state, entry, reading);
    case 'tool-result':
      if (entry.unseen) return [state, []];
      return record(
        entry.background && !reading.history ? inTurn(state, { backgroundWork: true }) : state,
        entry,
      );
    case 'output':
      return onOutput(state, entry, reading);
    case 'withdrawal':
      return withdraw(state, ({ text }) => text.includes(entry.text ?? ''), reading);
    case 'compaction': {
      const [emptied, effects] = withdraw(state, ({ row = '' }) => !entry.keeps?.includes(row), reading);
      const context = { window: state.context.window };
      return [{ ...emptied, primer: 'absent', context, lastReplyId: undefined }, effects];
    }
    case 'context': {
      const { used = state.context.used, window = state.context.window } = entry;
      return [{ ...state, context: { used, window } }, []];
    }
    default:
      return reading.history ? [state, []] : onActivity(state, entry);
  }
}

function onInput(state: Conversation, input: Input, reading: Reading): Result {
  const { text, position, source } = input;
  const replaced =
    position === undefined ? -1 : state.unanswered.findIndex((old) => old.position === position);
  const [kept, withdrawn] = withdraw(state, (_, index) => replaced >= 0 && index >= replaced, reading);
  const [next, recorded] = record(kept, input);
  const primer = text.includes(reading.primer) ? 'unanswered' : holdsPrimer(text) ? 'absent' : next.primer;
  const prompted: Effect[] = source === 'person' && !reading.history ? [{ type: 'prompted' }] : [];
  return [{ ...next, primer }, [...prompted, ...withdrawn, ...recorded]];
}

function record(
  state: Conversation,
  input: Pick<Input, 'text' | 'position' | 'reorderable'> & { row?: string },
): Result {
  const { text, position, row, reorderable = false } = input;
  const { used, window } = state.context;
  const next = {
    ...inTurn(state, { empty: false, final: false }),
    unanswered: [...state.unanswered, { text, position, row }],
    // The tool reports its own count only after the next reply.
    context: { window, used: used && used + Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN) },
  };
  return [next, [{ type: 'recorded', text, reorderable }]];
}

function withdraw(
  state: Conversation,
  isGone: (input: Conversation['unanswered'][number], index: number) => boolean,
  reading: Reading,
): Result {
  const gone = state.unanswered.filter(isGone);
  if (gone.length === 0) return [state, []];
  const unprimed = state.primer === 'unanswered' && gone.some(({ text }) => text.includes(reading.primer));
  const unanswered = state.unanswered.filter((input) => !gone.includes(input));
  return [
    { ...state, unanswered, primer: unprimed ? 'absent' : state.primer },
    gone.map(({ text }) => ({ type: 'withdrawn', text })),
  ];
}

function onOutput(state: Conversation, output: Output, { history }: Reading): Result {
  const { text, id, final = true, partial } = output;
  const { lastWords, earlierWords, streaming, spoke } = state.turn ?? NEW_TURN;
  if (partial) return [history ? state : inTurn(state, { spoke: true, streaming: streaming + text }), []];

  const sameReply = id !== undefined && id === state.lastReplyId;
  // A record that is rewritten in mid-turn is read again as history, and may end with this turn's answer.
  const next = inTurn(state, {
    empty: false,
    spoke: spoke || !history,
    final,
    streaming: '',
    lastWords: sameReply ? [lastWords, text].filter(Boolean).join('\n') : text,
    earlierWords: history ? '' : sameReply ? earlierWords : paragraphs(earlierWords, lastWords),
  });
  // Calls that the model made together may be recorded one by one, each after the last one's result.
  if (sameReply) return [next, []];
  const primer = state.primer === 'absent' ? 'absent' : 'answered';
  const effects: Effect[] = state.unanswered.length > 0 ? [{ type: 'answered' }] : [];
  return [{ ...next, unanswered: [], primer, lastReplyId: id }, effects];
}

function onActivity(state: Conversation, entry: Entry): Result {
  switch (entry.type) {
    case 'turn-start':
      return [state.turn ? state : { ...state, turn: NEW_TURN, turns: state.turns + 1 }, []];
    case 'turn-end':
      return state.turn ? onTurnEnd(state, state.turn, entry) : [state, []];
    case 'tool-call':
      return [
        state,
        [{ type: 'tool', name: entry.name, summary: summarizeCall(entry.summary ?? entry.input) }],
      ];
    case 'edit':
      return [
        state,
        [...new Set(entry.edits.map(({ path }) => path))].map((path) => ({ type: 'edit', path })),
      ];
    case 'usage': {
      const repeats = entry.id !== undefined && entry.id === state.lastUsage?.id;
      const more = add(entry.usage, (repeats && state.lastUsage?.usage) || NO_USAGE, -1);
      const next = inTurn(state, { usage: add(state.turn?.usage ?? NO_USAGE, more) });
      return [{ ...next, lastUsage: entry }, [{ type: 'spent', usage: more }]];
    }
    default:
      return [state, []];
  }
}

const add = (a: Usage, b: Usage, times = 1): Usage => ({
  inputTokens: a.inputTokens + b.inputTokens * times,
  outputTokens: a.outputTokens + b.outputTokens * times,
});

function onTurnEnd(state: Conversation, turn: Turn, end: TurnEnd): Result {
  const { outcome, error, continues } = end;
  const outage = outcome === 'failed' && (end.outage ?? isApiOutage(error ?? ''));
  const backgroundWork = turn.backgroundWork || end.backgroundWork;
  const ended: Effect = {
    type: 'ended',
    turn: { outcome, text: turn.lastWords, error, outage, backgroundWork, continues },
  };
  if (continues) return [{ ...state, turn: { ...NEW_TURN, spoke: turn.spoke, usage: turn.usage } }, [ended]];
  return [{ ...state, turn: undefined }, [ended, { type: 'turn', outcome, error, usage: turn.usage }]];
}

/**
 * The conversation once its turn is over with no word from the tool on how. A turn that the record never showed,
 * such as a slash command, leaves no trace.
 */
export function abandonTurn(state: Conversation): Result {
  const { turn } = state;
  if (!turn || turn.empty) return [{ ...state, turn: undefined }, []];
  return onTurnEnd(state, turn, { type: 'turn-end', outcome: turn.final ? 'done' : 'interrupted' });
}
