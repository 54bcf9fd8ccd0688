import type { Entry } from 'hcom-grok/adapter';

// Once its window is half full, Grok cuts the middle out of each long tool result that four later inputs follow.
// It cuts only the copy that it sends, so no record shows it.
const LONGEST_KEPT = 4000;
const INPUTS_UNTIL_CUT = 4;

/** The long tool results that the model has yet to answer, and how many inputs follow each. */
export type Unanswered = readonly { text: string; inputs: number }[];

/** The unanswered results after one more entry of the history, and those that Grok may cut from now on. */
export function ageResults(results: Unanswered, entry: Entry): { results: Unanswered; old: string[] } {
  if (entry.type === 'output') return { results: [], old: [] };
  if (entry.type === 'tool-result' && entry.text.length > LONGEST_KEPT)
    return { results: [...results, { text: entry.text, inputs: 0 }], old: [] };
  if (entry.type !== 'input') return { results, old: [] };
  const aged = results.map(({ text, inputs }) => ({ text, inputs: inputs + 1 }));
  return {
    results: aged.filter(({ inputs }) => inputs < INPUTS_UNTIL_CUT),
    old: aged.flatMap(({ text, inputs }) => (inputs < INPUTS_UNTIL_CUT ? [] : text)),
  };
}
