import { HcomError, isFile, type NumberedExchange, type TranscriptRange } from '@hcom-grok/core';
import { loadNamedTools } from './tools.ts';

/** Reads a transcript that any built-in tool wrote. Each one's reader finds no exchange in another's file. */
export async function readTranscriptFile(
  file: string,
  range: TranscriptRange = {},
): Promise<NumberedExchange[]> {
  if (!isFile(file))
    throw new HcomError('not-found', `There is no file at ${file}.`, { fix: 'Check the path.' });
  for (const tool of await loadNamedTools()) {
    const exchanges = (await tool.readTranscript?.(file, range)) ?? [];
    if (exchanges.length > 0 || (await tool.readTranscript?.(file, { last: 1 }))?.length) return exchanges;
  }
  throw new HcomError('not-found', `${file} holds no conversation.`, {
    fix: "Name a Grok session's updates.jsonl, or the .jsonl of a Claude Code or Codex session.",
  });
}
