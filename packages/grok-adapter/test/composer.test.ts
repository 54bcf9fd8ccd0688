import { GROK_VERSIONS } from '@hcom-grok/testkit';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readCard } from '../src/composer/read-card.ts';
import { composerRows, composerWidth, readComposer, sendsAsShown } from '../src/composer/read-composer.ts';
import { recordedStates } from './fixtures/screens.ts';

const SEEDED = { seed: 41, numRuns: 1000 };

const states = GROK_VERSIONS.flatMap(recordedStates);
const named = (wanted: string) => states.find(({ name }) => name === wanted).screen;
const anyOf = (test) => fc.constantFrom(...states.filter(test).map(({ screen }) => screen));
const empties = anyOf(({ composer }) => composer.kind === 'empty');

/** The screen with narrow characters drawn on the cursor's row, starting some columns after the cursor. */
function draw(screen, text: string, { skip = 0, italic = false } = {}) {
  const cursorCells = screen.cursorCells.toSpliced(
    screen.cursor.column + skip,
    text.length,
    ...[...text].map((character) => ({ text: character, italic, dim: false })),
  );
  const row = cursorCells.map((cell) => cell.text).join('');
  return { ...screen, cursorCells, rows: screen.rows.with(screen.cursor.row, row.trimEnd()) };
}

test.each(states)('$version: $name', ({ screen, composer, rows, card }) => {
  const reading = readComposer(screen);
  expect(reading).toEqual(
    composer.kind === 'unsafe' ? { ...composer, reason: expect.any(String) } : composer,
  );
  expect(composerRows(screen)).toEqual(rows);
  expect(readCard(screen)).toEqual(card);
});

test('an unsafe reading names the dialog', () => {
  expect(readComposer(named('folder trust')).reason).toBe('a trust dialog is open');
});

test('the width is that of the row on which Grok hid the cursor', () => {
  const full = named('exactly full row').rows.join('').match(/c{9,}/)[0];
  expect(composerWidth(named('welcome'))).toBe(full.length);
  expect(composerWidth(named('running'))).toBeUndefined();
});

test('text that Enter would not send is never proven', () => {
  const refused = [' ', ' /new', '! ls', 'exit', ':wq', 'a\\', 'see @src', '[Image #1]'];
  const sent = ['hcom: wake', 'a/b', '!important', 'exit now', 'me@example.com', '@nova hello'];
  expect([...refused, ...sent].filter(sendsAsShown)).toEqual(sent);
});

describe('for any', () => {
  const ink = fc.stringMatching(/^[!-~│❯╯]{1,10}$/);

  test('text after the cursor, the composer is not empty and no draft is proven', () => {
    const idle = anyOf(({ composer }) => composer.kind === 'empty' || composer.text);
    fc.assert(
      fc.property(idle, ink, fc.nat(10), (screen, text, skip) => {
        const reading = readComposer(draw(screen, text, { skip }));
        expect(reading.kind).not.toBe('empty');
        expect(reading.text).toBeUndefined();
      }),
      SEEDED,
    );
  });

  test('italic suggestion, the composer is still empty', () => {
    fc.assert(
      fc.property(empties, ink, (screen, text) => {
        expect(readComposer(draw(screen, text, { italic: true }))).toEqual({ kind: 'empty' });
      }),
      SEEDED,
    );
  });

  test('screen that is half drawn, unfocused or not taking pastes, keys are unsafe', () => {
    for (const { screen } of states) {
      const hidden = { cursor: { ...screen.cursor, visible: false } };
      for (const change of [{ midFrame: true }, { bracketedPaste: false }, hidden]) {
        expect(readComposer({ ...screen, ...change }).kind).toBe('unsafe');
      }
    }
  });

  test('dialog that the assistant draws above the composer, no card is read', () => {
    const composers = anyOf(({ composer }) => composer.kind === 'empty' || composer.kind === 'busy');
    const dialogs = anyOf(({ card }) => card);
    fc.assert(
      fc.property(composers, dialogs, fc.boolean(), (screen, dialog, visible) => {
        const rows = [...dialog.rows, ...screen.rows.slice(screen.cursor.row - 1)];
        const cursor = { ...screen.cursor, row: dialog.rows.length + 1, visible };
        // The welcome screen has no answers on it.
        fc.pre(!screen.rows.some((row) => row.includes('New worktree')));
        expect(readCard({ ...screen, rows, cursor })).toBeUndefined();
      }),
      SEEDED,
    );
  });

  test('jumble of rows, nothing throws, and a proven draft is on the screen', () => {
    const row = fc.oneof(
      fc.constantFrom(...new Set(states.flatMap(({ screen }) => screen.rows))),
      fc.string(),
    );
    const edits = fc.array(fc.tuple(fc.nat(23), row), { maxLength: 6 });
    fc.assert(
      fc.property(anyOf(Boolean), edits, fc.integer({ min: -2, max: 2 }), (base, changes, shift) => {
        const rows = Object.assign([...base.rows], Object.fromEntries(changes));
        const cursor = { ...base.cursor, column: Math.max(0, base.cursor.column + shift) };
        const screen = { ...base, rows: Array.from(rows, (text) => text ?? ''), cursor };
        readCard(screen);
        const { text = '' } = readComposer(screen);
        expect(base.cursorCells.map((cell) => cell.text).join('')).toContain(text);
      }),
      SEEDED,
    );
  });
});
