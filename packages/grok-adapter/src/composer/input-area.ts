import type { Screen } from 'hcom-grok/adapter';

/** The composer that holds the cursor, and what Grok draws around it, in either screen mode. */
export interface InputArea {
  /** The screen row of its first line. */
  readonly top: number;
  /** The text of each visible line, without borders, prompt sign or trailing blanks. */
  readonly lines: readonly string[];
  /** The column where text starts, and the one after the last that it could fill. */
  readonly left: number;
  readonly right: number;
  /** `❯` for a prompt, another sign in another mode, and empty if the user has hidden it. */
  readonly sign: string;
  /** The model and the modes. */
  readonly label: string;
  /** The key hints. Undefined where Grok shows none: in `--minimal` and on the welcome screen. */
  readonly hints: string | undefined;
  readonly working: boolean;
  readonly menuOpen: boolean;
  /** A draft is put aside, and comes back after the next prompt. */
  readonly stashed: boolean;
}

/** Starts from the cursor, because a composer that the assistant drew in its answer never holds it. */
export function findInputArea(screen: Screen): InputArea | undefined {
  return findBox(screen) ?? findMinimal(screen);
}

const WELCOME_FOOTER = /^\s*Logged in with|Grok Build +\d/;
const RULE = /^\s*─{3}.*─$/;

function findBox({ rows, cursor, cursorCells }: Screen): InputArea | undefined {
  const margin = cursorCells.findIndex(({ text }) => text !== ' ');
  const edge = cursorCells.findLastIndex(({ text }) => text === '│');
  if (cursorCells[margin]?.text !== '│' || edge <= margin) return undefined;

  const indent = ' '.repeat(margin);
  const inside = (row: number) => rows[row]?.startsWith(`${indent}│ `) && rows[row].endsWith('│');
  if (!inside(cursor.row)) return undefined;
  let top = cursor.row;
  let bottom = cursor.row;
  while (inside(top - 1)) top--;
  while (inside(bottom + 1)) bottom++;

  const lid = rows[top - 1] ?? '';
  const label = rows[bottom + 1] ?? '';
  if (!lid.startsWith(`${indent}╭`) || !lid.endsWith('╮')) return undefined;
  // The dashboard's box, which starts a new session, differs only in this corner.
  if (!label.startsWith(`${indent}╰`) || !label.endsWith(' ─╯')) return undefined;

  const sign = /^([❯!#?]) /.exec(rows[top]?.slice(margin + 2) ?? '')?.[1] ?? '';
  const left = margin + (sign ? 4 : 2);
  const footer = rows.slice(bottom + 2).findLast(Boolean) ?? '';
  const above = rows.slice(0, top - 1);
  return {
    top,
    lines: rows.slice(top, bottom + 1).map((row) => row.slice(left, -1).replace(/ +$/, '')),
    left,
    right: edge - 1,
    sign,
    label,
    hints: WELCOME_FOOTER.test(footer) ? undefined : footer.trim(),
    // Answers are indented further than the status row, so their words cannot pass for it.
    working: above.some(
      (row) => row.startsWith(`${indent}  `) && showsWork(row.slice(margin + 2), edge - margin - 2),
    ),
    menuOpen: RULE.test(above.at(-1) ?? ''),
    stashed: lid.includes('Stashed'),
  };
}

const MINIMAL_IDLE = /^minimal · \/help$|^. Starting session…/u;
const MINIMAL_LABEL = /^\S.* · /;

/** `--minimal` has no box: a status row, the lines, then a label. */
function findMinimal({ rows, cursor, cursorCells }: Screen): InputArea | undefined {
  const continues = (row: number) => rows[row] === '' || rows[row]?.startsWith('  ');
  let top = cursor.row;
  let bottom = cursor.row;
  while (continues(top)) top--;
  while (continues(bottom + 1)) bottom++;

  const sign = /^([❯!#?])( |$)/.exec(rows[top] ?? '')?.[1];
  const status = rows[top - 1] ?? '';
  const below = rows.slice(bottom + 1).filter(Boolean);
  const menuOpen = RULE.test(below[0] ?? '');
  const working = showsWork(status, cursorCells.length);
  if (!sign || !(menuOpen || MINIMAL_LABEL.test(below[0] ?? ''))) return undefined;
  if (!working && !MINIMAL_IDLE.test(status) && !BACKGROUND.test(status)) return undefined;
  return {
    top,
    lines: rows.slice(top, bottom + 1).map((row) => row.slice(2)),
    left: 2,
    right: cursorCells.length,
    sign,
    label: below[0] ?? '',
    hints: undefined,
    working,
    menuOpen,
    stashed: below.some((row) => row.includes('Stashed')),
  };
}

const STATUS = /^[\u2800-\u28ff◆○◎◉] +[^\s\u2800-\u28ff]|^\S.*\[stop\]$/;
const BACKGROUND = /^[○◎◉] .* still running$/;

/** Background work leaves the agent idle, unless the row goes on to say that a turn waits for it. */
function showsWork(row: string, width: number): boolean {
  const mayBeCut = row.length + ' · '.length > width;
  // In leader mode 1.0.5 shows this for half a minute after the session has started.
  if (/^. Starting session…/u.test(row)) return false;
  return STATUS.test(row) && (mayBeCut || !BACKGROUND.test(row));
}
