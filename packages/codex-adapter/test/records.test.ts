import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { parseTranscript, readTranscript } from 'hcom-grok/codex';
import { expect, onTestFinished, test } from 'vitest';
import { collect, fold } from '../../../test/support/fold.ts';
import { rolloutDecoder } from '../src/records/decode.ts';

const line = (type, payload, more) =>
  JSON.stringify({ timestamp: '2026-01-01T00:00:00Z', type, payload, ...more });
const message = (role, text) => ({ type: 'message', role, content: [{ text }] });
const says = (role, text, more) => line('response_item', message(role, text), more);
const event = (type, more) => line('event_msg', { type, turn_id: 't', ...more });
const turn = (text) => [
  event('task_started'),
  says('user', text),
  says('assistant', `re ${text}`),
  event('task_complete'),
];

function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'rollouts-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

const MAIL = '<hcom id=1>\nbody\n</hcom 0123456789ab>';
const receipts = (lines) => fold(lines.flatMap(rolloutDecoder())).receipts.join(' ');

test('a failed call leaves mail unanswered, and a later word answers it', () => {
  const failed = [says('user', MAIL), event('task_complete', { error: { message: 'no' } })];
  expect(receipts(failed)).toBe('recorded');
  expect(receipts([...failed, ...turn('next')])).toBe('recorded recorded answered');
});

test('mail that the model quotes, or that only a script saw, is no receipt', () => {
  const script = line('response_item', { type: 'custom_tool_call', name: 'exec', call_id: 'c' });
  const item = {
    type: 'CommandExecution',
    id: 'e',
    status: 'completed',
    command: ['sh'],
    aggregated_output: MAIL,
  };
  expect(
    receipts([says('assistant', MAIL), script, event('item_completed', { item }), says('assistant', 'more')]),
  ).toBe('');
});

test('a summary is no answer, and only what a compaction kept is in the conversation', () => {
  const lines = [
    says('user', MAIL),
    says('assistant', 'summary', { metadata: { compaction_output: true } }),
    line('compacted', { replacement_history: [message('user', '<hcom id=1> cut')] }),
  ];
  expect(fold(lines.flatMap(rolloutDecoder())).conversation.unanswered).toMatchObject([
    { text: '<hcom id=1> cut' },
  ]);
  expect(receipts(lines)).toBe('recorded withdrawn recorded');
});

test('a rollout of events alone is read, and events that repeat items are not', async () => {
  const events = [event('user_message', { message: 'hi' }), event('agent_message', { message: 'hello' })];
  expect(await collect(parseTranscript(events))).toMatchObject([
    { user: 'hi', assistant: 'hello', outcome: 'done' },
  ]);
  expect(
    await collect(parseTranscript([says('user', 'hi'), ...events, says('assistant', 'hello')])),
  ).toMatchObject([{ user: 'hi', assistant: 'hello' }]);
});

test('a transcript leaves out Codex’s own context, and tells how each exchange ended', async () => {
  const lines = [
    says('user', '<environment_context>x</environment_context>'),
    ...turn('one'),
    'not json',
    says('user', MAIL),
    event('turn_aborted'),
    says('user', 'three'),
    event('task_complete', { error: { message: '{"error":{"message":"over quota"}}' } }),
    says('user', 'four'),
    '{"type":"response_it',
  ];
  expect(await collect(parseTranscript(`\ufeff${lines.join('\r\n')}`))).toMatchObject([
    { number: 1, user: 'one', assistant: 're one', mail: false, outcome: 'done' },
    { mail: true, outcome: 'interrupted' },
    { outcome: 'failed', error: 'over quota' },
    { user: 'four', outcome: 'unfinished' },
  ]);
});

test('a range gives the same exchanges as the whole', async () => {
  const file = join(temporaryFolder(), 'rollout.jsonl');
  const text = ['a', 'b', 'c', 'd', 'e'].flatMap(turn).join('\n');
  const whole = await collect(parseTranscript(text));
  writeFileSync(file, text);
  const range = fc.record(
    { from: fc.integer({ min: 1, max: 7 }), to: fc.nat(7), last: fc.nat(7) },
    { requiredKeys: [] },
  );
  const property = fc.asyncProperty(range, async (asked) => {
    const { from = 1, to = 9, last = 9 } = asked;
    const inRange = whole.slice(from - 1, to);
    expect(await readTranscript(file, asked)).toEqual(inRange.slice(Math.max(0, inRange.length - last)));
  });
  await fc.assert(property, { seed: 1 });
});

test('a fork of a fork has each base up to the point of the fork', async () => {
  const folder = temporaryFolder();
  const write = (id, history_base) => {
    const shared = `${[line('session_meta', { cwd: '/', history_base }), ...turn(id)].join('\n')}\n`;
    writeFileSync(join(folder, `rollout-${id}.jsonl`), shared + turn(`${id} alone`).join('\n'));
    return { thread_id: id, end_byte_offset: shared.length };
  };
  write('c', write('b', write('a')));
  const users = async () => (await readTranscript(join(folder, 'rollout-c.jsonl'))).map(({ user }) => user);
  expect(await users()).toEqual(['a', 'b', 'c', 'c alone']);
  rmSync(join(folder, 'rollout-a.jsonl'));
  expect(await users()).toEqual(['b', 'c', 'c alone']);
  await expect(readTranscript(join(folder, 'none.jsonl'))).rejects.toMatchObject({ code: 'not-found' });
});
