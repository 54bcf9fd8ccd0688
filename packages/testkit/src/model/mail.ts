import { parseJson } from '@hcom-grok/core';
import * as v from 'valibot';
import { heardIn, type ModelRequest, type Script } from './scripted-model.ts';

export interface ReceivedMail {
  id: number;
  from: string;
  intent: string;
  body: string;
}

const ENVELOPE =
  /<hcom id=(\d+) from=(\S+) intent=(\w+)([^\n]*) end=([0-9a-f]{12})>\n(.*?)\n<\/hcom \5(?: (\d+)\/(\d+))?>/gs;

/** An envelope comes first, so that a body which looks like a printed result stays as it is. */
const ENVELOPE_OR_RESULT = new RegExp(
  `${ENVELOPE.source}|(?<=^|\\n)\\{"[^\\n]*"output":"[^\\n]*\\}(?=\\n|$)`,
  'gs',
);
const Result = v.object({ output: v.string() });

/** A model reads through the JSON of a command's result that it printed whole. */
const unescaped = (text: string) =>
  text.replace(
    ENVELOPE_OR_RESULT,
    (found) => (found.startsWith('{') && parseJson(Result, found)?.output) || found,
  );

/**
 * Follows one conversation from request to request. It decodes envelopes and parts as the primer tells a model to,
 * and shares no code with what wrote them.
 */
export class MailReader {
  /** How many copies of each envelope the last request held. */
  #held = new Map<string, number>();
  /** The parts so far of each message, which a compaction may since have taken from the conversation. */
  readonly #pieces = new Map<string, Map<number, string>>();

  /** The messages that this request's text makes whole, once for each copy that the last one did not hold. */
  read(text: string): ReceivedMail[] {
    const before = this.#held;
    const mail: ReceivedMail[] = [];
    this.#held = new Map();
    for (const match of unescaped(text).matchAll(ENVELOPE)) {
      const [, id = '', from = '', intent = '', fields = '', , content = '', part, total] = match;
      const key = `${id} ${part}`;
      const copies = (this.#held.get(key) ?? 0) + 1;
      this.#held.set(key, copies);
      if (copies <= (before.get(key) ?? 0)) continue;

      const encoded = fields.endsWith(' encoding=json');
      const have = (part && this.#pieces.get(id)) || new Map<number, string>();
      have.set(
        Number(part ?? 1),
        encoded
          ? content
              .split('\n')
              .map((line) => JSON.parse(line))
              .join('')
          : content,
      );
      this.#pieces.set(id, have);
      if (have.size < Number(total ?? 1)) continue;
      const body = [...have]
        .sort(([a], [b]) => a - b)
        .map(([, piece]) => piece)
        .join(encoded ? '' : '\n');
      mail.push({ id: Number(id), from, intent, body });
      this.#pieces.delete(id);
    }
    return mail;
  }
}

/** The whole messages in what a model was sent, once for each copy. */
export const mailIn = (text: string): ReceivedMail[] => new MailReader().read(text);

/** The whole messages in those of one agent's requests that were answered, once for each time that they came. */
export function mailAnswered(requests: readonly ModelRequest[]): ReceivedMail[] {
  const reader = new MailReader();
  return requests.flatMap(({ answered, messages }) => (answered ? reader.read(heardIn(messages)) : []));
}

const NEXT_READ = /^(?:Next: |.*starting with this command:\n)(hcom-grok read \d+(?: --part \d+)?)$/m;

/** A script that does as the primer asks, following each pointer and ending a sentinel's turn, before `script` has its say. */
export const obedient =
  (script: Script = () => undefined): Script =>
  (request) => {
    const read = NEXT_READ.exec(unescaped(request.fresh))?.[1];
    if (read) return { run: read };
    return /hcom: wake\n<\/user_query>$/.test(request.fresh) ? 'Ready.' : script(request);
  };
