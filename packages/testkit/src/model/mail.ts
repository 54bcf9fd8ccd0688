import { parseJson } from '@hcom-grok/core';
import * as v from 'valibot';
import type { Script } from './scripted-model.ts';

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
 * The whole messages in what a model was sent, once for each copy. It decodes envelopes and parts as the primer
 * tells a model to, and shares no code with what wrote them.
 */
export function mailIn(text: string): ReceivedMail[] {
  const mail: ReceivedMail[] = [];
  const pieces = new Map<string, Map<number, string>>();
  for (const [, id = '', from = '', intent = '', fields = '', , content = '', part, total] of unescaped(
    text,
  ).matchAll(ENVELOPE)) {
    const encoded = fields.endsWith(' encoding=json');
    const have = pieces.get(id) ?? new Map<number, string>();
    pieces.set(
      id,
      have.set(
        Number(part ?? 1),
        encoded
          ? content
              .split('\n')
              .map((line) => JSON.parse(line))
              .join('')
          : content,
      ),
    );
    if (part && have.size < Number(total)) continue;
    const body = part
      ? [...have]
          .sort(([a], [b]) => a - b)
          .map(([, piece]) => piece)
          .join(encoded ? '' : '\n')
      : content;
    mail.push({ id: Number(id), from, intent, body });
    pieces.delete(id);
  }
  return mail;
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
