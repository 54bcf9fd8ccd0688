import type { Cell, Screen } from 'hcom-grok/adapter';
import { findInputArea, type InputArea } from './input-area.ts';
import { readCard } from './read-card.ts';

export type Composer =
  /** Idle and focused, with nothing in it but perhaps a suggestion. */
  | { kind: 'empty' }
  /** `text` is set only if the screen proves that it is the whole draft, and that Enter would send it. */
  | { kind: 'draft'; text: string | undefined }
  | { kind: 'busy' }
  /** Keys would do something other than write a prompt, or the screen does not say what. */
  | { kind: 'unsafe'; reason: string };

/**
 * What keys would meet now. A screen cannot show which session is in front, spaces after the cursor,
 * or, under `--minimal`, multiline mode and a stashed draft.
 */
export function readComposer(screen: Screen): Composer {
  const area = idleArea(screen);
  if ('kind' in area) return area;

  const bare = area.lines.length === 1 && screen.cursor.column === area.left && endsAtCursor(screen, area);
  if (!bare || area.stashed) {
    const lines = provenLines(screen, area);
    return { kind: 'draft', text: lines?.length === 1 ? lines[0] : undefined };
  }
  if (isMultiline(area)) return unsafe('the composer is in multiline mode');
  const ready = !area.menuOpen && (area.hints === undefined || EMPTY_HINTS.test(area.hints));
  return ready ? { kind: 'empty' } : unsafe('the key hints are not those of an empty composer');
}

/**
 * The rows of an idle draft that is wholly in view, has the cursor at its end, and that Enter would send.
 * A wrapped line looks like two, and only the last row keeps its trailing spaces.
 */
export function composerRows(screen: Screen): string[] | undefined {
  const area = idleArea(screen);
  return 'kind' in area ? undefined : provenLines(screen, area);
}

/**
 * The columns at which an idle composer wraps, after a space or a hyphen where it can. Paste only lines
 * that are shorter: when the last row is exactly full Grok hides the cursor, and nothing can be proven.
 */
export function composerWidth(screen: Screen): number | undefined {
  const area = idleArea(screen);
  return 'kind' in area ? undefined : area.right - area.left;
}

const EMPTY_HINTS = /^(Shift\+Tab:mode|Tab\/→:accept suggestion)/;
const SEND_HINT = /^Enter:send(?! now)/;
const WORK_HINTS = /(Ctrl\+c|Esc):cancel|:queue|:send now/;
const OTHER_MODE = /plan approval|commenting|editing queued|Run shell command|Save memory note/;

const unsafe = (reason: string): Composer => ({ kind: 'unsafe', reason });

/** There, Enter adds a line. */
const isMultiline = ({ label }: InputArea) => label.includes('multiline');

/** The composer if it is focused, idle and taking a prompt; otherwise the verdict. */
function idleArea(screen: Screen): InputArea | Composer {
  if (screen.midFrame) return unsafe('the screen is half drawn');
  if (!screen.bracketedPaste) return unsafe('Grok is not reading the keyboard');
  const area = screen.cursor.visible ? findInputArea(screen) : undefined;
  if (!area) {
    const card = readCard(screen);
    return unsafe(card ? `a ${card.kind} dialog is open` : 'no composer has the focus');
  }

  const mode = OTHER_MODE.exec(area.label)?.[0];
  if (mode) return unsafe(`the composer is in another mode (${mode})`);
  if (area.sign && area.sign !== '❯') return unsafe(`the composer is in another mode (${area.sign})`);
  const hints = area.hints ?? '';
  if (hints.includes(':dashboard')) return unsafe('a session from the dashboard is in front');

  // A menu has its own "Esc:cancel", and may cover the status row.
  if (area.menuOpen) {
    return area.working || hints.includes('Ctrl+c:cancel') ? unsafe('a menu is open during a turn') : area;
  }
  return area.working || WORK_HINTS.test(hints) ? { kind: 'busy' } : area;
}

/** Only a suggestion, which is italic, follows the cursor on its row. */
function endsAtCursor({ cursor, cursorCells }: Screen, area: InputArea): boolean {
  return cursorCells.slice(cursor.column, area.right).every(({ text, italic }) => italic || text === ' ');
}

const SCROLLBAR = /[▁-█]$/;

function provenLines(screen: Screen, area: InputArea): string[] | undefined {
  const { cursor, cursorCells } = screen;
  if (area.menuOpen || area.stashed || isMultiline(area)) return undefined;
  if (area.hints !== undefined && !SEND_HINT.test(area.hints)) return undefined;
  if (cursor.row !== area.top + area.lines.length - 1 || cursor.column < area.left) return undefined;
  if (!endsAtCursor(screen, area) || area.lines.some((line) => SCROLLBAR.test(line))) return undefined;

  const typed = cursorCells.slice(area.left, cursor.column);
  if (typed.some(({ italic }) => italic)) return undefined;
  const lines = [...area.lines.slice(0, -1), textOf(typed)];
  return sendsAsShown(lines.join('\n')) ? lines : undefined;
}

const textOf = (cells: readonly Cell[]) => cells.map(({ text }) => text).join('');

const NOT_AS_SHOWN = [
  /^\s*$/,
  // A chip stands for other content.
  /\[(Pasted|Image)\b/,
  // Enter runs a command, quits, continues the line, or takes a completion whose picker may still be loading.
  /^\s*(\/|! )/,
  /^\s*(exit|quit|:w?q!?)\s*$/i,
  /\\$/,
  /(^|\W)@\S*$/,
];

/** Whether Enter sends a draft that looks like this. Ask before pasting: no other text is ever proven. */
export function sendsAsShown(text: string): boolean {
  return !NOT_AS_SHOWN.some((pattern) => pattern.test(text));
}
