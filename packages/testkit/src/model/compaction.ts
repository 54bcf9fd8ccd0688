import type { ModelMessage } from './wire.ts';

/** The words in which the tools ask for a summary. */
const ASKS = [
  /Your task is to create a detailed summary of /, // Claude Code
  /Your task is to produce a faithful, concise summary of |^Please summarize the conversation so far/m, // Grok
  /You are performing a CONTEXT CHECKPOINT COMPACTION/, // Codex
  /generate the <state_snapshot>|Critically evaluate the <state_snapshot>/, // Gemini
  /Please create a detailed summary of the conversation so far/, // Copilot
  /^Here is the conversation so far:\n\n<conversation>|(?:Create a new|Update the) anchored summary/, // OpenCode
];

const MARK = 'The scripted model sums up the work of';
/** Grok takes a summary of under 500 characters for a failure, and wants 1,000 of a first pass. */
const FILLER = 'The earlier turns were routine, and nothing in them is left to do. '.repeat(16);

export const asksForSummary = (messages: readonly ModelMessage[]): boolean =>
  messages
    .slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)
    .some(({ role, text }) => role === 'user' && ASKS.some((ask) => ask.test(text)));

/** It keeps the agent's name and nothing else: no mail, and no words that could pass for the primer. */
export const summaryFor = (agent = 'an agent'): string =>
  `<summary>\n1. Primary Request and Intent: ${MARK} (${agent}).\n${FILLER}\n</summary>`;

export const isSummary = ({ text }: ModelMessage): boolean => text.includes(MARK);

export const SUMMARY_NAME = new RegExp(`${MARK} \\(([\\w-]+)\\)`, 'g');
