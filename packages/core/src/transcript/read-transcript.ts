import { codeOf, HcomError, messageOf } from '../errors.ts';
import type { Tool } from '../tool.ts';
import { isFile } from '../util/files.ts';
import type { NumberedExchange, TranscriptRange } from './exchange.ts';

/** An agent's transcript, which is empty until its tool has written the file. */
export async function readTranscript(
  tool: Tool,
  file: string | null | undefined,
  range: TranscriptRange,
): Promise<NumberedExchange[]> {
  if (!tool.readTranscript)
    throw new HcomError('not-found', `${tool.name} keeps no transcript that can be read.`, {
      fix: 'Use `hcom-grok events`.',
    });
  return file && isFile(file) ? tool.readTranscript(file, range) : [];
}

/** The error for a transcript that could not be read. `wanted` says what kind of file to name. */
export function unreadableTranscript(file: string, cause: unknown, wanted: string): HcomError {
  if (cause instanceof HcomError) return cause;
  const problem = `Cannot read the transcript ${file} (${messageOf(cause)}).`;
  return new HcomError(codeOf(cause) === 'ENOENT' ? 'not-found' : 'invalid', problem, {
    fix: `Name ${wanted}.`,
    cause,
  });
}
