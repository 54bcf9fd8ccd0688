/** What the protocol leaves open, and an agent was measured to do. */
export interface Dialect {
  /** A prompt's text reaches the model as it is, and attaches nothing. */
  verbatim?: boolean;
  /** A failed model call ends the turn normally, with a last message chunk like this. */
  error?: RegExp;
  /** A message chunk like this, ahead of the model's words, is the agent's own. */
  notice?: RegExp;
  /** A shell call comes with no input, and its title is the whole command. */
  commandInTitle?: boolean;
  /** The usage in a prompt's response is the session's total, not the turn's. */
  totalsUsage?: boolean;
  /** A `usage_update` comes with each model call, and never between tool calls that the model made together. */
  usageMarksReply?: boolean;
  /** The command that compacts the conversation, for an agent whose own compaction is cancelled by each new prompt. */
  compact?: string;
}

const ERROR = /^Error: (?=\S)/;

const MEASURED = new Map<string, Dialect>([
  [
    'gemini-cli',
    {
      verbatim: true,
      notice: /^\[(?:MODE_UPDATE\] \w+|The previous response was interrupted[^\]]*\])$/,
      commandInTitle: true,
      usageMarksReply: true,
    },
  ],
  [
    'Copilot',
    {
      verbatim: true,
      error: ERROR,
      notice: /^(?:Info|Warning): \S/,
      totalsUsage: true,
      compact: '/compact',
      usageMarksReply: true,
    },
  ],
  ['OpenCode', { verbatim: true }],
]);

/** By the name in the handshake. An unknown agent is doubted, since a needless nudge costs less than lost mail. */
export const dialectOf = (name = ''): Dialect => MEASURED.get(name) ?? { error: ERROR };

/**
 * Defaults for every agent's environment, since its name is known only once it runs. In a pseudo-terminal,
 * Gemini CLI's shell tool drops the end of long output at random, and reports the rest wrapped and padded.
 */
export const DEFAULT_ENV = { GEMINI_PTY_INFO: 'child_process' };
