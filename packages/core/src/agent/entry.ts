import type { TurnOutcome, Usage } from '../events.ts';
import type { Edit } from '../transcript/exchange.ts';

/** Text that goes to the model, other than a tool's result. */
export interface Input {
  type: 'input';
  /** Exactly what the model is sent. Receipts are found in this. */
  text: string;
  /**
   * `person` is typed by the user, and `program` is sent by this bus or by the tool to start work. Both begin an
   * exchange in a transcript. `context` is anything else, such as instructions.
   */
  source: 'person' | 'program' | 'context';
  /** The text for a transcript, where the tool has wrapped it in words of its own. */
  shown?: string;
  /** An input with the position of an earlier one replaces that one, and all that followed it. */
  position?: string;
  /** Until the model has answered, the tool moves this text behind each later prompt. */
  reorderable?: boolean;
}

/** A reply of the model. It proves that the model got all the input before it. */
export interface Output {
  type: 'output';
  /** Empty for a reply that only thinks, or only calls tools. */
  text: string;
  /** The pieces of one reply share an id. Only the first piece proves anything. */
  id?: string;
  /** False if the model will go on, as after a tool call. */
  final?: boolean;
  /** A fragment that is still streaming. It proves nothing, and the whole reply replaces it. */
  partial?: boolean;
}

export interface ToolResult {
  type: 'tool-result';
  id: string;
  /** Exactly what the model is sent, unless `unseen`. Receipts are found in this too. */
  text: string;
  isError?: boolean;
  /** The call goes on running after this result. */
  background?: boolean;
  /** A script got this result, and the model did not. */
  unseen?: boolean;
}

export interface TurnEnd {
  type: 'turn-end';
  outcome: TurnOutcome;
  error?: string;
  /** The model's API is failing, so a later try may work. By default this is judged from `error`. */
  outage?: boolean;
  /** Work that the turn started is still running. */
  backgroundWork?: boolean;
  /** The tool goes straight on with the mail that it was last given, as it does after a stop hook. */
  continues?: boolean;
}

/**
 * One fact from a tool's record. An adapter decodes its tool's record into these, in the order in which the model
 * met them. Core derives receipts, turns, status, usage, transcripts and live text from them.
 */
export type Entry = (
  | /** It does nothing while a turn is open. */ { type: 'turn-start' }
  | Input
  | Output
  /** It proves nothing by itself, so the reply that made the call needs an `output` too. */
  | { type: 'tool-call'; id: string; name: string; input: unknown; summary?: string }
  | ToolResult
  /** Files that a call changed. `id` names the call; the default is the latest. */
  | { type: 'edit'; id?: string; edits: Edit[] }
  /** Tokens spent. An entry with the id of the one before it replaces that one. */
  | { type: 'usage'; id?: string; usage: Usage }
  /** The tokens that the conversation takes up, and the most that the model takes. Batches are sized by these. */
  | { type: 'context'; used?: number; window?: number }
  /** The tool took unanswered input back: all of it, or the inputs that hold `text`. */
  | { type: 'withdrawal'; text?: string }
  /**
   * The tool replaced the conversation, as with a summary. Unanswered input is gone unless `keeps` names its row,
   * or it follows again as `context`.
   */
  | { type: 'compaction'; keeps?: readonly string[] }
  | TurnEnd
) & {
  /** When the tool recorded it, in milliseconds since the epoch. */
  at?: number;
  /** The id of the row in the record that it came from. */
  row?: string;
};

/** Decodes one line of a record. It gives nothing for a line that is torn or unknown, and never throws. */
export type Decode = (line: string) => readonly Entry[];
