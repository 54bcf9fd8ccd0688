import { expect, test } from 'vitest';
import { fold } from '../../../test/support/fold.ts';
import { dialectOf } from '../src/dialects.ts';
import { promptMightAlter } from '../src/hazards.ts';
import { readSpeech, UpdateDecoder } from '../src/records/decoder.ts';

test.each([
  ['Copilot', ['Info: Retrying...', 'Error: 401\n  Check it.'], { text: '', error: '401 Check it.' }],
  ['Copilot', ['Info: /a/b.txt', 'Log ', 'Info: up'], { text: 'Log Info: up' }],
  ['Copilot', ['Error: x', ' is what it printed.'], { text: 'Error: x is what it printed.' }],
  ['gemini-cli', ['[The previous response was interrupted before it completed.]'], { text: '' }],
  ['OpenCode', ['Error: the model says so'], { text: 'Error: the model says so' }],
  ['constructor', ['Error: no credit'], { text: '', error: 'no credit' }],
])('%s says %j', (name, chunks, speech) => {
  expect(readSpeech(chunks, dialectOf(name))).toEqual(speech);
});

test.for([
  ['Copilot', ['recorded', 'answered']],
  ['an unknown agent', ['recorded']],
])('for %s, a call after a result and a usage update gives %j', ([name, receipts]) => {
  const decoder = new UpdateDecoder(dialectOf(name));
  const content = [{ type: 'content', content: { type: 'text', text: '<hcom id=2>' } }];
  const entries = [
    { sessionUpdate: 'tool_call', toolCallId: 'first', status: 'completed', content },
    { sessionUpdate: 'usage_update', used: 9000, size: 200_000 },
    { sessionUpdate: 'tool_call', toolCallId: 'second' },
  ].flatMap((update) => decoder.read(update));
  expect(fold(entries).receipts).toEqual(receipts);
});

test('a call that is announced after a result does not prove that the model saw the result', () => {
  const decoder = new UpdateDecoder({});
  const text = (text) => ({ type: 'text', text });
  const entries = [
    { sessionUpdate: 'user_message_chunk', content: text('<hcom id=1>') },
    {
      sessionUpdate: 'tool_call',
      toolCallId: 'first',
      status: 'completed',
      content: [{ type: 'content', content: text('<hcom id=2>') }],
    },
    { sessionUpdate: 'tool_call', toolCallId: 'second' },
    { sessionUpdate: 'agent_message_chunk', content: text('Read it.') },
  ].flatMap((update) => decoder.read(update));
  expect(fold(entries).receipts).toEqual(['recorded', 'answered', 'recorded']);
  expect(fold([...entries, ...decoder.end(true).entries]).receipts.at(-1)).toBe('answered');
});

test.each([
  ['see @a.ts', true],
  ['(@a.ts).', true],
  ['@a.ts#L3-9', true],
  ['@"my file"', true],
  ['@my\\ file', true],
  ['@~/.netrc', true],
  ['data:image/png;base64,QUJD', true],
  ['a.ts, @lead and me@example.com', false],
])('a prompt might alter %s: %s', (text, expected) => {
  expect(promptMightAlter(text, { fileExists: (path) => ['a.ts', 'my file'].includes(path) })).toBe(expected);
});
