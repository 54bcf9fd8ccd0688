import { closeSync, constants, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  type Exchange,
  isFile,
  type NumberedExchange,
  parseJson,
  scanFile,
  selectRange,
  type TranscriptRange,
} from 'hcom-grok/adapter';
import * as v from 'valibot';

const Edit = v.object({ path: v.string(), oldText: v.string(), newText: v.string() });
const Line = v.object({
  user: v.string(),
  mail: v.boolean(),
  assistant: v.string(),
  tools: v.array(
    v.object({
      name: v.string(),
      input: v.optional(v.unknown(), null),
      result: v.optional(v.string()),
      isError: v.boolean(),
      edits: v.optional(v.array(Edit)),
    }),
  ),
  outcome: v.picklist(['done', 'interrupted', 'failed', 'unfinished']),
  error: v.optional(v.string()),
  at: v.optional(v.number()),
});

/** The protocol names no transcript file, so the host keeps one: a line for each turn. It is no receipt. */
export const transcriptPath = (stateDir: string, sessionId: string): string =>
  join(stateDir, 'transcripts', `${encodeURIComponent(sessionId)}.jsonl`);

export function appendExchange(file: string, exchange: Exchange): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // Sandboxed agents can write to the state folder, so a link there is not followed.
  const { O_WRONLY, O_APPEND, O_CREAT, O_NOFOLLOW } = constants;
  const descriptor = openSync(file, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW, 0o600);
  try {
    // The newline comes first, so that a line torn by a crash spoils no other.
    writeFileSync(descriptor, `\n${JSON.stringify(exchange)}`);
  } finally {
    closeSync(descriptor);
  }
}

export async function readTranscript(file: string, range: TranscriptRange = {}): Promise<NumberedExchange[]> {
  const exchanges: Exchange[] = [];
  if (isFile(file)) {
    await scanFile(file, (line) => {
      const exchange = parseJson(Line, line.toString());
      if (exchange) exchanges.push(exchange);
    });
  }
  return selectRange(exchanges, range).map(({ number, item }) => ({ number, ...item }));
}
