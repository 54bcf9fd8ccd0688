import fc from 'fast-check';
import { parseTranscript } from 'hcom-grok/claude';
import { expect, test } from 'vitest';
import { collect, fold } from '../../../test/support/fold.ts';
import { rowDecoder } from '../src/records/decode.ts';

const MAIL = '<hcom id=1 from=lead intent=inform end=0123456789ab>\nhi\n</hcom 0123456789ab>';
const user = (content, more) => ({ type: 'user', message: { content }, ...more });
const typed = (text, parentUuid) => user(text, { origin: { kind: 'human' }, parentUuid });
const peer = (parentUuid) =>
  user(`Another Claude session sent a message:\n${MAIL}\n\nThis came from…`, {
    isMeta: true,
    origin: { kind: 'peer' },
    parentUuid,
  });
const said = (text, message, more) => ({
  type: 'assistant',
  message: { id: text, content: [{ type: 'text', text }], stop_reason: 'end_turn', ...message },
  ...more,
});
const failure = said('API Error', { model: '<synthetic>' }, { isApiErrorMessage: true });
const context = (given, rendered) => ({
  type: 'attachment',
  attachment: { type: 'hook_additional_context', content: [given] },
  rendered: [{ content: rendered }],
});
const lines = (rows) => rows.map((row) => JSON.stringify(row));
const observe = (rows) => fold(lines(rows).flatMap(rowDecoder()));
const receipts = (rows) => observe(rows).receipts.join(' ');

test('only the model of the main conversation makes output', () => {
  const notOutput = [
    failure,
    said('No response', { model: '<synthetic>' }),
    said('x', {}, { isSidechain: true }),
  ];
  expect(receipts([{ type: 'queue-operation', content: MAIL }, peer(), ...notOutput])).toBe('recorded');
  expect(receipts([peer(), said('ok')])).toBe('recorded answered');
});

test("a hook's context counts as it was rendered, not as it was given", () => {
  expect(observe([context('<a>', '&lt;a>')]).effects).toMatchObject([{ type: 'recorded', text: '&lt;a>' }]);
});

test('unanswered mail that the user rewinds is withdrawn', () => {
  expect(receipts([peer('a'), failure, typed('instead', 'a')])).toBe('recorded withdrawn recorded');
  expect(receipts([peer('a'), failure, typed('and', 'b')])).toBe('recorded recorded');
});

test('mail outlasts a compaction only if its row is preserved', () => {
  const boundary = (uuids) => ({
    type: 'system',
    subtype: 'compact_boundary',
    compactMetadata: { preservedMessages: { uuids } },
  });
  expect(receipts([{ ...peer(), uuid: 'm' }, boundary(['m']), said('ok')])).toBe('recorded answered');
  expect(receipts([{ ...peer(), uuid: 'm' }, boundary(['other']), said('ok')])).toBe('recorded withdrawn');
});

test('a prompt that was too long is not proven by a later reply, since Claude may have cut it', () => {
  const tooLong = said('Prompt is too long', { model: '<synthetic>' }, { isApiErrorMessage: true });
  expect(receipts([peer(), tooLong, said('ok')])).toBe('recorded withdrawn');
});

test("a reply's cached tokens count as input", () => {
  const usage = { input_tokens: 1, cache_read_input_tokens: 10, output_tokens: 5 };
  expect(observe([peer(), said('one', { usage })]).conversation).toMatchObject({
    turn: { usage: { inputTokens: 11, outputTokens: 5 } },
    context: { used: 16 },
  });
});

const SESSION = [
  user('<command-name>/clear</command-name>'),
  context('the primer', 'the primer'),
  typed('rewound', 'a'),
  said('gone'),
  typed(`what is ${MAIL}?`, 'a'),
  said('working', { stop_reason: 'tool_use' }),
  context(MAIL, MAIL),
  user([{ type: 'text', text: '[Request interrupted by user]' }]),
  peer('b'),
  failure,
  typed('last', 'c'),
];

test('a transcript has each exchange that stands, with mail from each route', async () => {
  expect(await collect(parseTranscript(`\ufeff${lines(SESSION).join('\r\n')}\n{"torn`))).toMatchObject([
    { user: `what is ${MAIL}?`, mail: false, assistant: 'working', outcome: 'done' },
    { user: MAIL, mail: true, outcome: 'interrupted' },
    { user: MAIL, mail: true, outcome: 'failed', error: 'API Error' },
    { user: 'last', outcome: 'unfinished' },
  ]);
});

test('a field of any shape never throws, and leaves the next exchange intact', async () => {
  const field = fc.constantFrom('message', 'attachment', 'rendered', 'origin', 'toolUseResult', 'timestamp');
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...SESSION), field, fc.jsonValue(), async (row, name, value) => {
      const exchanges = await collect(
        parseTranscript(lines([{ ...row, [name]: value }, typed('next', 'z'), said('fine')])),
      );
      expect(exchanges.at(-1)).toMatchObject({ user: 'next', assistant: 'fine', outcome: 'done' });
    }),
    { seed: 1 },
  );
});
