import { isUtf8 } from 'node:buffer';
import { createReadStream, existsSync, readFileSync } from 'node:fs';
import { bodyTooLarge, HcomError, MAX_BODY_BYTES } from 'hcom-grok';
import { usage } from './invocation.ts';

export interface BodyFlags {
  stdin?: boolean;
  file?: string;
}

const notUtf8 = (source: string) =>
  usage(`${source} is not valid UTF-8 text.`, 'Convert it, or send the path of a file that holds it.');

/** The message, from the one place that the command line names. */
export async function readBody(words: string[] | undefined, { stdin, file }: BodyFlags): Promise<string> {
  const sources = [words, stdin, file].filter((source) => source !== undefined);
  if (sources.length === 0)
    throw usage('There is no message.', "Give it as -- 'TEXT', --stdin or --file PATH.");
  if (sources.length > 1) throw usage('Give the message once: after --, or by --stdin, or by --file.');
  if (words) return fromArguments(words);

  const source = file ?? 'The input';
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === undefined ? process.stdin : createReadStream(file)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_BODY_BYTES) break;
    }
  } catch (cause) {
    throw new HcomError('not-found', `${source} cannot be read (${(cause as Error).message}).`, {
      fix: 'Check the path.',
    });
  }
  if (size > MAX_BODY_BYTES) throw bodyTooLarge();
  const bytes = Buffer.concat(chunks);
  if (!isUtf8(bytes)) throw notUtf8(source);
  return bytes.toString();
}

const RAW_ARGUMENTS = '/proc/self/cmdline';

/** Node has already put U+FFFD for any invalid byte. Linux still has the bytes, which tell that from a typed one. */
function fromArguments(words: string[]): string {
  const text = words.join(' ');
  if (text.includes('\ufffd') && existsSync(RAW_ARGUMENTS) && !isUtf8(readFileSync(RAW_ARGUMENTS)))
    throw notUtf8('The message');
  return text;
}
