import { auto, sentinel } from 'hcom-grok/grok';
import { FakeClock, memoryTool } from 'hcom-grok/testing';
import { expect, test } from 'vitest';
import { team } from './support.ts';

test("a wrapper of Grok's sentinel can be tested on a memory tool", async () => {
  const r = await team();
  const tool = memoryTool({
    channels: { composer: 'wake', 'stop-hook': 'stop-hook' },
    respond: (input) => `Got ${/\n(.*)\n/.exec(input)?.[1]}`,
  });
  await r.bus.launch(tool, { name: 'luna', headless: true, strategy: { ...sentinel(), name: 'mine' } });
  expect((await r.lead.ask('luna', 'ping')).text).toBe('Got ping');
  expect(tool.agent('luna')).toMatchObject({ wakes: ['composer'], offers: [{ channel: 'stop-hook' }] });
});

test('a strategy that asks to be called later is, on a fake clock', async () => {
  const r = await team();
  const inner = auto();
  const patient = {
    ...inner,
    name: 'patient',
    next: (agent, letters) =>
      agent.waitedMs < 60_000
        ? { type: 'wait', reason: 'gathering', retryMs: 60_000 - agent.waitedMs }
        : inner.next(agent, letters),
  };
  const clock = new FakeClock();
  const tool = memoryTool({ channels: { prompt: 'prompt', locate: 'wake' } });
  await r.bus.launch(tool, { name: 'luna', headless: true, strategy: patient, clock });
  const sent = await r.lead.send('luna', 'one');
  await expect.poll(async () => (await r.delivery(sent)).reason).toBe('gathering');
  await clock.advance(59_999);
  expect(tool.agent('luna').offers).toEqual([]);
  await clock.advance(1);
  await sent.delivered();
});
