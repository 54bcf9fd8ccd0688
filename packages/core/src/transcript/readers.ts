import type { Decode } from '../agent/entry.ts';
import type { NumberedExchange, TranscriptRange } from './exchange.ts';
import { ExchangeFold } from './fold.ts';
import { unreadableTranscript } from './read-transcript.ts';
import { scanFile } from './scan-lines.ts';
import { type LineSource, visitLines } from './visit-lines.ts';

/** Nothing is yielded before the last line is read, because a rewind can undo any turn. */
export type ParseTranscript = (source: LineSource) => AsyncGenerator<NumberedExchange>;
export type ReadTranscript = (file: string, range?: TranscriptRange) => Promise<NumberedExchange[]>;

export interface TranscriptFormat {
  /** Makes a decoder for one file. */
  decoder(): Decode;
  /** What kind of file it is, for an error. It follows the word "Name". */
  kind: string;
  /** Visits a file's lines, for a record that goes on from another file. */
  scan?(file: string, visit: (line: Buffer) => unknown): Promise<void>;
}

/** The two transcript readers of a tool whose record has its entries in order. */
export function transcriptReaders({ decoder, kind, scan = scanFile }: TranscriptFormat): {
  parseTranscript: ParseTranscript;
  readTranscript: ReadTranscript;
} {
  const gather = async (visitAll: (visit: (line: string | Buffer) => void) => Promise<void>) => {
    const fold = new ExchangeFold();
    const decode = decoder();
    await visitAll((line) => {
      // Trimming takes off a byte order mark too.
      for (const entry of decode(line.toString().trim())) fold.add(entry);
    });
    return fold;
  };
  return {
    async *parseTranscript(source) {
      yield* (await gather((visit) => visitLines(source, visit))).finish();
    },
    async readTranscript(file, range) {
      const fold = await gather((visit) => scan(file, visit)).catch((cause) => {
        throw unreadableTranscript(file, cause, kind);
      });
      return fold.finish(range);
    },
  };
}
