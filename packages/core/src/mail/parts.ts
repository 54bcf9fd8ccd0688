import { type AddressedMessage, openingTag, readCommand } from './envelope.ts';

// Shell tools cut long output, wrap long lines, drop control characters and lift out data URIs.
export const PART_BYTES = 15_000;
const LINE_BYTES = 1_900;
const FRAGILE = /[^\P{Cc}\n]|[\u2028\u2029\ufeff]|;(?=base64,)/giu;
const ENCODED_LINE = /.{0,299}\n|.{1,300}/gsu;

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/**
 * The message in pieces that survive a shell tool's output. Plain parts join with a newline. With
 * `encoding=json`, every line is a JSON string, and the body is those strings joined with nothing.
 */
export function parts(mail: AddressedMessage): string[] {
  const lines = mail.text.split('\n');
  const plain = mail.text.search(FRAGILE) < 0 && lines.every((line) => Buffer.byteLength(line) <= LINE_BYTES);
  const groups = fill(plain ? lines : encode(mail.text));
  return groups.map((group, index) => {
    const position = `${index + 1}/${groups.length}`;
    const fields = ` part=${position}${plain ? '' : ' encoding=json'} end=${mail.token}`;
    const tail = [`</hcom ${mail.token} ${position}>`];
    if (!plain) tail.push('Each line above is a JSON string. The text is those strings, decoded and joined.');
    if (index + 1 < groups.length) tail.push(`Next: ${readCommand(mail.id, index + 2)}`);
    return [openingTag(mail, fields), ...group, ...tail].join('\n');
  });
}

const encode = (text: string): string[] =>
  Array.from(text.matchAll(ENCODED_LINE), ([line]) => JSON.stringify(line).replace(FRAGILE, escaped));

function fill(lines: readonly string[]): string[][] {
  const groups: string[][] = [];
  let room = 0;
  for (const line of lines) {
    const size = Buffer.byteLength(line) + 1;
    if (size > room) {
      groups.push([]);
      room = PART_BYTES;
    }
    groups.at(-1)?.push(line);
    room -= size;
  }
  return groups;
}
