/** One prompt and all that the agent did about it. */
export interface Exchange {
  /** What started it: the user's prompt, or the envelopes of mail. */
  user: string;
  /** `user` is mail from this bus, by whichever route it came. */
  mail: boolean;
  assistant: string;
  tools: ToolUse[];
  /** `unfinished` while it runs, and after a kill. */
  outcome: 'done' | 'interrupted' | 'failed' | 'unfinished';
  error?: string;
  /** When it began, in milliseconds since the epoch. */
  at?: number;
}

export interface ToolUse {
  name: string;
  input: unknown;
  /** Missing if the call never finished. */
  result?: string;
  isError: boolean;
  edits?: Edit[];
}

export interface Edit {
  path: string;
  oldText: string;
  newText: string;
}

/** Which exchanges to read. Numbers start at 1 and include both ends; `last` applies after the range. */
export interface TranscriptRange {
  from?: number;
  to?: number;
  last?: number;
}

export interface NumberedExchange extends Exchange {
  number: number;
}
