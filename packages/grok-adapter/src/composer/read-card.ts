import type { Screen } from 'hcom-grok/adapter';
import { findInputArea } from './input-area.ts';

/** A dialog that waits for the user. */
export type Card =
  /**
   * `allowOnce` and `reject` are the digits of the rows that decide this one request and remember nothing.
   * The digit alone answers, with no Enter.
   * Both are undefined while a digit would not reach the rows, as when the user is writing feedback.
   */
  | { kind: 'permission'; title: string; allowOnce: string | undefined; reject: string | undefined }
  | { kind: 'trust' }
  | { kind: 'login' }
  | { kind: 'question' }
  | { kind: 'plan' };

/** Reads only the foot of the screen, where the composer would be. The assistant cannot draw there. */
export function readCard(screen: Screen): Card | undefined {
  if (screen.midFrame || !screen.bracketedPaste) return undefined;
  const rows = screen.rows.map((row) => row.replace(/ +[▁-█]$/, '')).filter(Boolean);
  const area = screen.cursor.visible ? findInputArea(screen) : undefined;
  if (area) return area.label.includes('plan approval') ? { kind: 'plan' } : undefined;
  return readOptions(rows, screen.cursor.visible) ?? readPlan(rows) ?? readStartUp(rows);
}

const BAR = /^ {0,2}┃/;
const OPTION = /^(\w) (?:\([●○]\)|\[.\]) (.*)/;
const FREE_TEXT = /^ +z \(●\) ❯/;

function readOptions(rows: readonly string[], typing: boolean): Card | undefined {
  // Under the card come at most the user's status line and the key hints.
  const end = rows.findLastIndex((row) => BAR.test(row) || FREE_TEXT.test(row)) + 1;
  const below = rows.slice(end);
  if (end === 0 || below.length > 2 || below.some((row) => /^\s*[❯╭│╰]/.test(row))) return undefined;
  // In `--minimal` answers are not indented either, but there a card is the very last thing drawn.
  if (below.length > 0 && rows[end - 1]?.startsWith('┃')) return undefined;
  const start = rows.slice(0, end - 1).findLastIndex((row) => !BAR.test(row)) + 1;
  const lines = rows.slice(start, end).map((row) => row.replace(BAR, '').trim());

  // The command above the options is the model's text, and may imitate them. The real ones come last.
  const last = lines.findLastIndex((line) => OPTION.test(line));
  const first = lines.findLastIndex((line, at) => at <= last && OPTION.exec(line)?.[1] === '1');
  const options = lines.slice(Math.max(first, 0), last + 1).flatMap((line) => {
    const [, key, label] = OPTION.exec(line) ?? [];
    return key && label ? [{ key, label }] : [];
  });
  if (options.at(-1)?.key === 'z') return { kind: 'question' };
  if (!options.some(({ label }) => /^(Yes|No)\b/.test(label))) return undefined;

  const hints = below.at(-1);
  const listening = !typing && (hints === undefined || /^\s*1\/\d:select/.test(hints));
  const keyOf = (wording: RegExp) => {
    // A narrow screen can cut several labels down to the same "Yes".
    const [only, another] = options.filter(({ label }) => wording.test(label));
    return listening && !another ? only?.key : undefined;
  };
  return {
    kind: 'permission',
    title: lines.find(Boolean) ?? '',
    allowOnce: keyOf(/^Yes(, proceed|, allow once)?$/),
    reject: keyOf(/^No, reject\b/),
  };
}

function readPlan(rows: readonly string[]): Card | undefined {
  const boxed = rows.slice(-3).some((row) => /^ {1,2}╰─.* plan approval.* ─╯$/.test(row));
  const minimal = rows.at(-2) === 'Plan ready for review' && /^\w+ approve · /.test(rows.at(-1) ?? '');
  return boxed || minimal ? { kind: 'plan' } : undefined;
}

/** These fill the screen before any session exists. Each is known by its last row, and by a row above it. */
const START_UP: readonly { kind: 'trust' | 'login'; last: RegExp; above: RegExp }[] = [
  { kind: 'trust', last: /^\s+Grok Build +\d|^Enter or y to trust/, above: /^\s*Do you trust the contents/ },
  { kind: 'login', last: /^\s+Grok Build +\d/, above: /^\s*Login with / },
  {
    kind: 'login',
    last: /ctrl\+[qd] {2}quit$/,
    above: /^\s+(A browser window will open|Approve in your browser)/,
  },
  {
    kind: 'login',
    last: /^(Waiting for approval|Opening your browser to sign in)…$/,
    above: /^Sign in to Grok$/,
  },
];

function readStartUp(rows: readonly string[]): Card | undefined {
  const found = START_UP.find(
    ({ last, above }) => last.test(rows.at(-1) ?? '') && rows.some((row) => above.test(row)),
  );
  return found && { kind: found.kind };
}
