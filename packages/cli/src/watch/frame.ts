import type { MemberInfo, Status } from 'hcom-grok';
import { MEMBER_HEADINGS, memberCells, totalTokens } from '../format/members.ts';
import { clock } from '../format/text.ts';
import { oneLine } from '../output.ts';
import type { Entry, Progress } from './feed.ts';
import { clip, width, wrap } from './width.ts';

export interface View {
  members: readonly MemberInfo[];
  feed: readonly Entry[];
  columns: number;
  rows: number;
  color: boolean;
  /** The keys that work, for the title. */
  hint?: string;
}

const SGR = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, magenta: 35, cyan: 36 };
type Style = keyof typeof SGR;
type Span = readonly [text: string, style?: Style];
type Line = readonly Span[];

/** In the order shown, with the members that need a person first. */
const LOOKS: Record<Status, Span> = {
  blocked: ['▲', 'red'],
  busy: ['◐', 'yellow'],
  starting: ['◌', 'blue'],
  idle: ['●', 'green'],
  stopped: ['○', 'dim'],
};
const ORDER = Object.keys(LOOKS) as Status[];
const BODY_LINES = 3;

/** The whole screen: at most `rows` lines, none wider than `columns`. */
export function frame({ members, feed, columns, rows, color, hint }: View): string[] {
  const shown = members.filter(({ status, pending }) => status !== 'stopped' || pending > 0);
  const top = [
    title(members, hint),
    [],
    ...memberLines(shown, Math.max(2, Math.floor(rows / 2) - 3)),
    [],
    [[`── messages ${'─'.repeat(columns)}`.slice(0, columns), 'dim']],
  ] satisfies Line[];
  const bottom = feedLines(feed, columns, rows - top.length);
  return [...top, ...bottom].slice(0, rows).map((line) => paint(line, columns, color));
}

function title(members: readonly MemberInfo[], hint: string | undefined): Line {
  const counts = ORDER.filter((status) => status !== 'stopped').flatMap((status): Span[] => {
    const count = members.filter((member) => member.status === status).length;
    return count > 0 ? [[`  ${count} ${status}`, LOOKS[status][1]]] : [];
  });
  return [
    ['hcom-grok', 'bold'],
    ...counts,
    [`  ${totalTokens(members)}${hint ? `  ·  ${hint}` : ''}`, 'dim'],
  ];
}

function memberLines(members: readonly MemberInfo[], room: number): Line[] {
  if (members.length === 0) return [[['  Nobody is running. Start an agent with `hcom-grok grok`.', 'dim']]];
  const urgent = members.toSorted((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));
  const kept = new Set(members.length > room ? urgent.slice(0, room - 1) : members);
  // Rows keep their places while statuses change.
  const shown = members.filter((member) => kept.has(member));
  const cells = [MEMBER_HEADINGS, ...shown.map((member) => memberCells(member).map(oneLine))];
  const widths = MEMBER_HEADINGS.map((_, column) =>
    Math.max(
      column === MEMBER_HEADINGS.indexOf('STATUS') ? 7 : 0,
      ...cells.map((row) => width(row[column] ?? '')),
    ),
  );
  const lines = cells.map((row, index): Line => {
    const member = shown[index - 1];
    const [mark, tint] = member ? LOOKS[member.status] : [' '];
    const mail = member?.parked ? 'red' : member?.pending ? 'yellow' : 'dim';
    const styles = [
      'bold',
      undefined,
      tint,
      undefined,
      mail,
      undefined,
      member?.reason ? undefined : 'dim',
    ] as const;
    const padded = row.map((cell, column): Span => {
      const gap = column === row.length - 1 ? 0 : (widths[column] ?? 0) - width(cell) + 2;
      return [cell + ' '.repeat(gap), member ? styles[column] : 'dim'];
    });
    return [[`${mark} `, tint], ...padded];
  });
  const hidden = members.length - shown.length;
  return hidden > 0 ? [...lines, [[`  and ${hidden} more`, 'dim']]] : lines;
}

/** The newest messages that fit whole, oldest first. */
function feedLines(feed: readonly Entry[], columns: number, room: number): Line[] {
  if (feed.length === 0) return [[['  No messages yet.', 'dim']]];
  const lines: Line[] = [];
  for (const entry of feed.toReversed()) {
    const body = wrap(oneLine(entry.text), columns - 11, BODY_LINES);
    if (lines.length > 0 && lines.length + 1 + body.length > room) break;
    lines.unshift(heading(entry), ...body.map((text): Line => [[`${' '.repeat(9)}│ `, 'dim'], [text]]));
  }
  return lines;
}

function heading({ id, at, from, intent, to }: Entry): Line {
  const names = [...to.keys()];
  return [
    [`${clock(at)} `, 'dim'],
    [oneLine(from), 'cyan'],
    [' → ', 'dim'],
    [names.length > 3 ? `${names.length} members` : oneLine(names.join(', ')), 'magenta'],
    [`  #${id}${intent === 'inform' ? '' : ` ${intent}`}  `, 'dim'],
    outcome([...to.values()]),
  ];
}

function outcome(all: readonly Progress[]): Span {
  const parked = all.find(({ state }) => state === 'parked');
  if (parked) return [oneLine(`✗ parked: ${parked.reason}`), 'red'];
  const done = all.filter(({ state }) => state === 'delivered');
  if (done.length < all.length)
    return [all.length > 1 ? `… ${done.length} of ${all.length} delivered` : `… ${all[0]?.state}`, 'yellow'];
  const routes = new Set(done.flatMap(({ route }) => route ?? []));
  return [
    oneLine(`✓ ${[...routes].join(', ')} ${duration(Math.max(...done.map(({ after }) => after ?? 0)))}`),
    'green',
  ];
}

function duration(ms: number): string {
  if (ms < 1000) return `${ms} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
}

function paint(line: Line, columns: number, color: boolean): string {
  let painted = '';
  let room = columns;
  for (const [text, style] of line) {
    const shown = clip(text, room);
    painted += color && style && shown ? `\x1b[${SGR[style]}m${shown}\x1b[0m` : shown;
    room -= width(shown);
    if (shown !== text) break;
  }
  return painted.trimEnd();
}
