import type { AgentState } from 'hcom-grok/adapter';

// Grok's own rule: an `@` that follows no letter, digit or `_`, up to white space, less any line range.
const MENTION = /(?<![\p{Alphabetic}\p{N}_])@(\P{White_Space}+)/gu;
const LINE_RANGE = /:L?\d+(-L?\d+)?$/;
/** Grok rewrites image placeholders, and lifts data URIs out of the text. */
const REWRITTEN = /\[Image #|;base64,/i;

/** Whether Grok would change this text, or attach a file because of it, if it came as a prompt. */
export function promptWouldAlter(text: string, { fileExists }: Pick<AgentState, 'fileExists'>): boolean {
  if (REWRITTEN.test(text)) return true;
  for (const [, word = ''] of text.matchAll(MENTION)) {
    const path = word.replace(LINE_RANGE, '');
    if ([word, path, path.replace(/^@/, '')].some(fileExists)) return true;
  }
  return false;
}

/** Whether the text could end the tags that Grok puts around it, or would be escaped so that it cannot. */
export const breaksFrame = (text: string): boolean =>
  /<\/?\s*(user_query|system[-_]reminder|diff_contents|attached_files)/i.test(text);

/** Whether the screen can show every character of a paste, so that it can be proven. */
export const showsExactly = (text: string): boolean =>
  !/[^\x20-\x7e\n]| $/m.test(text) && text.split('\n').length <= 3 && !text.includes('\n\n');
