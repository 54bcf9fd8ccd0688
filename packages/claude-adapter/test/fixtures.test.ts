import { fileURLToPath } from 'node:url';
import { readTranscript } from 'hcom-grok/claude';
import { expect, test } from 'vitest';

/** Real Claude Code wrote these in the lab. The rows that hold its own prompts and settings are left out. */
const read = (name) => readTranscript(fileURLToPath(new URL(`fixtures/${name}.jsonl`, import.meta.url)));

test('a /goal turn is an exchange of its own', async () => {
  expect(await read('goal')).toMatchObject([
    { user: 'second thing', assistant: 'Second done.', outcome: 'done' },
    { user: '/goal the tests pass', assistant: 'The tests pass.', outcome: 'done' },
  ]);
});

test.each([
  ['words typed with an approval', 'approval-words', 'make a file', 'and then say so', 'Made it.'],
  ['a prompt queued mid-turn', 'queued-prompt', 'start the work', 'also do this', 'Both done.'],
  [
    'a prompt queued mid-turn, headless',
    'queued-prompt-headless',
    'start the work',
    'also do this',
    'Both done.',
  ],
])('%s: the turn goes on in a new exchange', async (_, name, first, second, assistant) => {
  expect(await read(name)).toMatchObject([
    { user: first, tools: [{ name: 'Bash', isError: false }], outcome: 'done' },
    { user: second, assistant, outcome: 'done' },
  ]);
});

test('a file from Claude Code 2.0 is read', async () => {
  expect(await read('version-2.0')).toMatchObject([
    {
      user: 'list the files',
      assistant: expect.stringMatching(/There is one file\.$/),
      tools: [{ name: 'Bash', isError: false }],
      outcome: 'done',
    },
    { user: 'thank you', assistant: 'You are welcome.', outcome: 'done' },
  ]);
});
