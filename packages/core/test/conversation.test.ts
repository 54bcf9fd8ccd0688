import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createLab } from 'hcom-grok/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { fold } from '../../../test/support/fold.ts';
import { liveText } from '../src/agent/conversation.ts';
import { followRecord } from '../src/agent/follower.ts';
import { isApiOutage } from '../src/agent/outage.ts';
import { summarizeCall } from '../src/agent/summary.ts';
import { Tracker } from '../src/agent/tracker.ts';
import { primer } from '../src/mail/primer.ts';

const START = { type: 'turn-start' };
const DONE = { type: 'turn-end', outcome: 'done' };
const input = (text, more) => ({ type: 'input', text, source: 'program', ...more });
const output = (text, more) => ({ type: 'output', text, ...more });
const result = (text, more) => ({ type: 'tool-result', id: 'call', text, ...more });

describe('receipts', () => {
  test.each([
    ['a reply', [input('a'), output('')], 'recorded answered'],
    ['a fragment', [input('a'), output('x', { partial: true })], 'recorded'],
    ['a tool call alone', [input('a'), { type: 'tool-call', name: 'sh' }], 'recorded tool'],
    ['the rest of an earlier reply', [output('', { id: 1 }), result('a'), output('', { id: 1 })], 'recorded'],
    ["a script's result", [result('a', { unseen: true }), output('')], ''],
    ['a compaction', [input('a'), { type: 'compaction' }, output('')], 'recorded withdrawn'],
    [
      'a compaction that keeps it',
      [input('a', { row: 'r' }), { type: 'compaction', keeps: ['r'] }, output('')],
      'recorded answered',
    ],
    [
      'a prompt in its place',
      [input('a', { position: 'p' }), input('b'), input('c', { position: 'p' })],
      'recorded recorded withdrawn withdrawn recorded',
    ],
  ])('input, then %s', (_, entries, effects) => expect(fold(entries).types.join(' ')).toBe(effects));

  test('history gives receipts, and no turn, prompt or activity', () => {
    const entries = [START, input('a', { source: 'person' }), output('b'), { type: 'tool-call' }, DONE];
    const { types, conversation } = fold(entries, { history: true });
    expect([types, conversation.turn]).toEqual([['recorded', 'answered'], undefined]);
  });
});

test('a turn ends with its last reply whole, and each reply counted once', () => {
  const usage = (id, outputTokens) => ({ type: 'usage', id, usage: { inputTokens: 10, outputTokens } });
  const { effects } = fold([
    START,
    output('early'),
    usage('a', 1),
    output('one', { id: 'b' }),
    usage('b', 2),
    output('two', { id: 'b' }),
    usage('b', 5),
    DONE,
  ]);
  expect(effects.slice(-2)).toMatchObject([
    { turn: { text: 'one\ntwo' } },
    { usage: { inputTokens: 20, outputTokens: 6 } },
  ]);
});

test('live text has each reply once, and the one that is streaming', () => {
  const entries = [
    START,
    output('Lo', { partial: true }),
    output('Looking.'),
    output('Fou', { partial: true }),
    output('nd', { partial: true }),
  ];
  expect(liveText(fold(entries).conversation)).toBe('Looking.\n\nFound');
  expect(liveText(fold([...entries, DONE]).conversation)).toBe('');
});

test.each([
  [[input(primer('luna')), output('')], 'answered'],
  [[input(primer('luna')), input(primer('nova'))], 'absent'],
  [[result(primer('luna'))], 'absent'],
  [[input(primer('luna')), { type: 'withdrawal' }], 'absent'],
  [[input(primer('luna')), output(''), { type: 'compaction' }], 'absent'],
])('only the newest primer in the conversation counts (%#)', (entries, state) =>
  expect(fold(entries, { primer: primer('luna') }).conversation.primer).toBe(state),
);

test.each([
  ['API Error: Request rejected (429) · This request would exceed…', true],
  ['Unauthorized (401): invalid_request_error: Incorrect API key provided.', true],
  ['Resource has been exhausted (e.g. check quota).', true],
  ['We’re currently experiencing high demand, which may cause temporary errors.', true],
  ['reqwest error stream: error sending request for url', true],
  ['API Error: 400 Your credit balance is too low', true],
  ['API error (status 400 Bad Request): could not connect the dots', false],
  ['Prompt is too long · the request is ~500 tokens over', false],
  ['Rate limit reached: Limit 30000, Used 29800, Requested 413. Please try again in 400 ms.', true],
  ['503 from the gateway, which got 404 from upstream', true],
  ['The answer was cut after 512 tokens', false],
  ['The image has 1,500 rows', false],
  ["Grok's leader died", false],
])('%s is an outage: %s', (error, expected) => expect(isApiOutage(error)).toBe(expected));

test('a summary is one short line of whole characters', () => {
  expect(summarizeCall({ description: 'no', command: 'a\n b' })).toBe('a b');
  expect(summarizeCall(`x${'😀'.repeat(200)}`).isWellFormed()).toBe(true);
  expect(summarizeCall(null)).toBe('');
});

describe('a turn whose end is expected', () => {
  function track(...entries) {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    const endings = [];
    const effect = ({ type, turn }) => type === 'ended' && endings.push(turn.outcome);
    const tracker = new Tracker('primer', { effect, changed() {} });
    tracker.emit([START, ...entries]);
    return { tracker, endings };
  }

  test.each([
    ['a final reply', [input('a'), output('b')], ['done']],
    ['no reply', [input('a')], ['interrupted']],
    ['nothing in it', [], []],
  ])('with %s, is busy until it is overdue', (_, entries, expected) => {
    const { tracker, endings } = track(...entries);
    tracker.expectEnd({ ms: 1000 });
    vi.advanceTimersByTime(999);
    expect(tracker.busy).toBe(true);
    vi.advanceTimersByTime(1);
    expect([tracker.busy, endings]).toEqual([false, expected]);
  });

  test("ends once, by the record's word, and spares the next turn", () => {
    const { tracker, endings } = track(input('a'));
    tracker.expectEnd({ ms: 1000 });
    tracker.emit([{ type: 'turn-end', outcome: 'failed' }, START, input('b')]);
    vi.advanceTimersByTime(5000);
    expect([tracker.busy, endings]).toEqual([true, ['failed']]);
  });

  test('ends as soon as the record has caught up', () => {
    const { tracker, endings } = track(input('a'));
    tracker.expectEnd({ ms: 1000, ending: () => DONE, caughtUp: () => tracker.conversation.turn.final });
    expect(endings).toEqual([]);
    tracker.emit([output('b')]);
    expect(endings).toEqual(['done']);
  });
});

test('a record is replayed when it is rewritten, and outlasts a bad line or a file that cannot be opened', async () => {
  await using lab = await createLab();
  const file = join(lab.cwd, 'record');
  const seen = [];
  const note = (how) => (entry) => seen.push(`${how} ${entry.text ?? entry.type}`);
  writeFileSync(file, '"old"\n');
  const record = followRecord({ emit: note('new'), replay: note('replay') }, file, (line) => [
    input(JSON.parse(line)),
  ]);
  writeFileSync(file, '"old"\n{\n"a"\n');
  record.read();
  rmSync(file);
  record.read();
  record.moveTo(lab.cwd);
  record.read();
  record.moveTo(file);
  writeFileSync(file, '"summary"\n');
  record.read();
  expect(seen.filter((line) => line !== 'replay compaction')).toEqual([
    'replay old',
    'new a',
    expect.stringContaining('summary'),
  ]);
  expect(seen).toContain('replay compaction');
});
