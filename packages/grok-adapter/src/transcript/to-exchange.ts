import { type Entry, isMail, type NumberedExchange, toExchanges } from 'hcom-grok/adapter';
import type { Section } from './outline.ts';
import type { Update } from './update.ts';

type Updates = readonly (Update | undefined)[];

/** The exchange that a section's updates tell of. */
export function toExchange(number: number, section: Section<unknown>, updates: Updates): NumberedExchange {
  const opening = updates.filter((update) => update?.kind === 'prompt' || update?.kind === 'stop-mail');
  const text = section.mail ?? userText(opening);
  const { outcome, error } = section;
  const [exchange] = toExchanges([
    { type: 'input', text, source: 'program', at: opening[0]?.at },
    ...workOf(section, updates),
    ...(outcome === 'unfinished' ? [] : [{ type: 'turn-end', outcome, error } as const]),
  ]);
  return Object.assign(exchange as NumberedExchange, { number });
}

function userText(blocks: readonly { text: string; attached?: boolean }[]): string {
  const texts = blocks.map(({ text }) => text);
  if (!blocks.some(({ attached, text }) => attached && text)) return texts.join('');
  // Words that only point at attached mail are a wrapper too.
  return texts.filter((text) => isMail(text) && text.includes('</hcom')).join('\n') || texts.join('\n');
}

/** The chunks between two tool calls are one reply. */
function workOf({ missingEnd = '', extraStart = '' }: Section<unknown>, updates: Updates): Entry[] {
  const entries: Entry[] = [];
  let said = '';
  const endReply = (end = '') => {
    const own = entries.length === 0 && said.startsWith(extraStart) ? said.slice(extraStart.length) : said;
    entries.push({ type: 'output', text: own + end, final: false });
    said = '';
  };
  for (const update of updates) {
    if (update?.kind === 'text') said += update.text;
    if (update?.kind !== 'call' && update?.kind !== 'progress') continue;
    const { id, name, input, result, isError, edits } = update;
    if (update.kind === 'call') {
      endReply();
      entries.push({ type: 'tool-call', id, name, input });
    }
    if (result === undefined) continue;
    entries.push({ type: 'tool-result', id, text: result, isError });
    if (edits.length > 0 && !isError) entries.push({ type: 'edit', id, edits });
  }
  endReply(missingEnd);
  return entries;
}
