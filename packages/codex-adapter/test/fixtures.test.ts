import { fileURLToPath } from 'node:url';
import { readTranscript } from 'hcom-grok/codex';
import { expect, test } from 'vitest';

test('a rollout from Codex 0.29, whose items stand bare, is read', async () => {
  const file = fileURLToPath(new URL('fixtures/version-0.29.jsonl', import.meta.url));
  expect(await readTranscript(file)).toMatchObject([
    {
      user: 'list the files',
      assistant: 'There is one file.',
      tools: [{ name: 'shell', isError: false }],
      outcome: 'done',
    },
  ]);
});
