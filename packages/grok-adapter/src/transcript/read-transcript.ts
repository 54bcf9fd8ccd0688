import { type FileHandle, open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import {
  type NumberedExchange,
  scanFile,
  scanLines,
  selectRange,
  type TranscriptRange,
  unreadableTranscript,
} from 'hcom-grok/adapter';
import { HookMail } from './hook-mail.ts';
import { Outline } from './outline.ts';
import { skim, stampOf } from './skim.ts';
import { toExchange } from './to-exchange.ts';
import { decodeUpdate, type Update } from './update.ts';

/**
 * Reads a session's `updates.jsonl`, with the hook mail from the `chat_history.jsonl` beside it.
 * It skims the whole file for where each exchange lies, then decodes only those in the range.
 * Throws `not-found` if there is no such file, as before a session's first prompt.
 */
export async function readTranscript(file: string, range?: TranscriptRange): Promise<NumberedExchange[]> {
  const hookMail = await readHookMail(join(dirname(file), 'chat_history.jsonl'));
  let handle: FileHandle | undefined;
  try {
    handle = await open(file);
    const outline = new Outline<number>(hookMail);
    await scanLines(handle, (line, offset) => {
      const heading = skim(line);
      if (heading) outline.add(heading, stampOf(line), offset);
    });
    const chosen = selectRange(outline.finish(), range);
    const updates = await decodeAt(handle, new Set(chosen.flatMap(({ item }) => item.lines)));
    return chosen.map(({ number, item }) =>
      toExchange(
        number,
        item,
        item.lines.map((offset) => updates.get(offset)),
      ),
    );
  } catch (cause) {
    throw unreadableTranscript(file, cause, 'the updates.jsonl of a session that has had a prompt');
  } finally {
    await handle?.close();
  }
}

async function decodeAt(file: FileHandle, offsets: Set<number>): Promise<Map<number, Update | undefined>> {
  const updates = new Map<number, Update | undefined>();
  if (offsets.size === 0) return updates;
  const start = [...offsets].reduce((least, offset) => Math.min(least, offset));
  await scanLines(
    file,
    (line, offset) => {
      if (offsets.has(offset)) updates.set(offset, decodeUpdate(line.toString()));
      return updates.size === offsets.size ? 'stop' : undefined;
    },
    start,
  );
  return updates;
}

/** A transcript that was copied elsewhere has no history beside it, and is still worth reading. */
async function readHookMail(file: string): Promise<HookMail> {
  const hookMail = new HookMail();
  await scanFile(file, (line) => hookMail.add(line)).catch(() => {});
  return hookMail;
}
