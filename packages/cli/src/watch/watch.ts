import type { Bus } from 'hcom-grok';
import { closeOnSignal } from '../invocation.ts';
import { printLines } from '../output.ts';
import { applyEvent, type Entry, FEED_LENGTH, FEED_TYPES } from './feed.ts';
import { frame } from './frame.ts';

// The alternate screen, with no cursor and no wrapping.
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l';
const QUIT_KEYS = /^[qQ]|[\x03\x04]/;
const FRAME_MS = 50;
// A killed host's stop is logged only once some process notices it, so the list is also polled.
const REFRESH_MS = 1000;

export async function watch(bus: Bus, { once = false }): Promise<void> {
  const { stdin, stdout } = process;
  const past = await bus.recent(FEED_LENGTH * 4, { types: FEED_TYPES });
  let feed = past.reduce<readonly Entry[]>(applyEvent, []);
  const render = async (color: boolean, hint?: string) => {
    const members = await bus.members({ all: true });
    return frame({ members, feed, color, hint, columns: stdout.columns || 100, rows: stdout.rows || 40 });
  };
  if (once || !stdout.isTTY || !stdin.isTTY) return printLines(await render(false));

  const quit = new AbortController();
  let drawn = '';
  let due = false;
  const draw = async () => {
    due = false;
    const lines = await render(stdout.hasColors(), 'q quits');
    const rows = Array.from({ length: stdout.rows || lines.length }, (_, row) => lines[row] ?? '');
    const screen = rows.map((line, row) => `\x1b[${row + 1}H\x1b[2K${line}`).join('');
    if (screen !== drawn && !quit.signal.aborted) stdout.write(`\x1b[?2026h${screen}\x1b[?2026l`);
    drawn = screen;
  };
  const drawSoon = () => {
    if (!due) setTimeout(() => draw().catch((error) => quit.abort(error)), FRAME_MS);
    due = true;
  };
  const leave = () => quit.abort('left');

  closeOnSignal(bus, async () => leave());
  stdin.setRawMode(true).on('data', (keys) => QUIT_KEYS.test(keys.toString()) && leave());
  stdin.on('end', leave).on('error', leave);
  stdout.on('error', leave).on('resize', () => {
    drawn = '';
    drawSoon();
  });
  const refresh = setInterval(drawSoon, REFRESH_MS);
  try {
    stdout.write(ENTER);
    await draw();
    for await (const event of bus.events({ after: past.at(-1)?.id ?? 0, signal: quit.signal })) {
      feed = applyEvent(feed, event);
      drawSoon();
    }
  } catch (error) {
    if (error !== 'left') throw error;
  } finally {
    leave();
    clearInterval(refresh);
    stdout.write(LEAVE);
    stdin.setRawMode(false);
  }
}
