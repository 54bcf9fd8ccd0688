import { type LineSource, type NumberedExchange, visitLines } from 'hcom-grok/adapter';
import { HookMail } from './hook-mail.ts';
import { Outline } from './outline.ts';
import { isWhole, skim, stampOf } from './skim.ts';
import { toExchange } from './to-exchange.ts';
import { decodeUpdate, type Update } from './update.ts';

/**
 * The exchanges in `updates.jsonl`. A stream of its bytes is fastest. Lines are not kept, but nothing is
 * yielded before the last one, because a rewind can undo any turn. To read part of a large file, use
 * `readTranscript`.
 *
 * With `history`, which is `chat_history.jsonl`, it also finds mail that a PostToolUse hook carried,
 * and parts the answers before and after a Stop hook's mail, which otherwise both show under the mail.
 */
export async function* parseTranscript(
  updates: LineSource,
  history: LineSource = [],
): AsyncGenerator<NumberedExchange> {
  const hookMail = new HookMail();
  const outline = new Outline<Update | undefined>(hookMail);
  const add = (line: string | Buffer) => {
    const heading = skim(line);
    if (heading)
      outline.add(heading, stampOf(line), isWhole(heading) ? heading : decodeUpdate(line.toString()));
  };
  const historyRead = visitLines(history, (line) => hookMail.add(line));
  await Promise.all([historyRead, visitLines(updates, add, historyRead)]);
  for (const [index, section] of outline.finish().entries())
    yield toExchange(index + 1, section, section.lines);
}
