import type { Mail, Message } from './message.ts';

export type AddressedMessage = Message & Pick<Mail, 'token'>;

/** Every text that we give a model starts with this, so it can be told apart from a person's prompt. */
export const MAIL_MARK = '<hcom';

export function openingTag(message: Message, extra = ''): string {
  const { id, from, intent, thread, replyTo, automatic } = message;
  const fields = [`id=${id}`, `from=${from}`, `intent=${intent}`];
  if (thread !== null) fields.push(`thread=${JSON.stringify(thread).replaceAll('>', '\\u003e')}`);
  if (replyTo !== null) fields.push(`reply-to=${replyTo}`);
  if (automatic) fields.push('automatic');
  return `${MAIL_MARK} ${fields.join(' ')}${extra}>`;
}

/** The opening tag names the token, so a reader knows which closing tag is the real one. */
export const envelope = (mail: AddressedMessage): string =>
  `${openingTag(mail, ` end=${mail.token}`)}\n${mail.text}\n</hcom ${mail.token}>`;

/** Text from the bus itself. It is not a message, so it has no receipt. */
export const notice = (text: string) => `${MAIL_MARK} notice>\n${text}\n</hcom>`;

export const readCommand = (id: number, part: number): string =>
  `hcom-grok read ${id}${part > 1 ? ` --part ${part}` : ''}`;

/** Stands in for a body that the route cannot carry. */
export const pointer = ({ id, from, intent }: Message, part: number): string =>
  notice(
    `Message ${id} from ${from} (${intent}) is waiting. Read ${part > 1 ? 'the rest' : 'all'} of it now, starting with this command:\n${readCommand(id, part)}`,
  );

/** Stands in for a body that is in the conversation already. */
export const nudge = ({ id, from }: Message, instruction = 'Deal with it now.'): string =>
  notice(`Message ${id} from ${from} is above, and is still open. ${instruction}`);

/** The closing tags in a text: each one's token, and its part if it closes a part. */
export function* closingTags(text: string): Generator<{ token: string; part: number | undefined }> {
  for (const [, token = '', part] of text.matchAll(/<\/hcom ([0-9a-f]{12})(?: (\d+)\/\d+)?>/g))
    yield { token, part: part === undefined ? undefined : Number(part) };
}

/** Whether a prompt is mail from this bus. */
export const isMail = (text: string): boolean => text.startsWith(MAIL_MARK);
