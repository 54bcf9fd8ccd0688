import { mailAnswered, obedient } from 'hcom-grok/testing';
import { expect, test } from 'vitest';
import { codexRig } from './codex-rig.ts';

test.each([
  ['one part', 'say "this"\nand \\that'],
  ['several parts', 'a "quoted" line\twith 日本語\n'.repeat(1500)],
])('a body of %s arrives once when the model prints the whole result of `read`', async (_, body) => {
  await using r = await codexRig({ script: obedient() });
  r.model.prints = 'result';
  const { agent } = await r.open('headless', { strategy: 'retrieval' });
  const sent = await r.lead.send('cody', body);
  await expect.poll(async () => (await r.delivery(sent)).state).toMatch(/delivered|parked/);
  await agent.idle();
  expect(r.model.heard('cody')).toContain('"output":"<hcom id=');
  expect(mailAnswered(r.model.requests).map((mail) => mail.body === body)).toEqual([true]);
  expect(await r.delivery(sent)).toMatchObject({ state: 'delivered' });
});
