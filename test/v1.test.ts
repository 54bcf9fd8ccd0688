import { expect, test } from 'vitest';
import { runV1Example } from './support/v1.ts';

test("the first version's example of a custom strategy still runs", async () => {
  expect(await runV1Example('custom-strategy')).toMatch(
    /3 messages in 1 offer\nonHandoff: .* was lost\nonReceipt: .* arrived/,
  );
});
