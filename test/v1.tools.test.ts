import { loadSqlite } from '@hcom-grok/core';
import { grok } from 'hcom-grok/grok';
import { installGrok, processesOf } from 'hcom-grok/testing';
import { expect, test } from 'vitest';
import { rig } from './support/rig.ts';
import { KEEP_HISTORY, restoreV1, runV1Example } from './support/v1.ts';

test.each([
  ['two-agents', /#2 luna → nova.*#3 nova → luna \(reply to #2\): Yes/s],
  ['fan-out', /^auth.ts: risk 4, it handles passwords \(worker-1\)\nformat.ts: risk 1/],
  ['review-loop', /round 1: .* throws on an empty list.\nround 2: .* approved\n$/],
])("the first version's example %s still runs", async (name, output) => {
  expect(await runV1Example(name)).toMatch(output);
});

test('a Grok that the first version launched resumes with its deny rule, and gets its waiting mail', async () => {
  const install = async (lab) => {
    await installGrok(lab);
    await restoreV1(lab);
  };
  await using r = await rig({ install, config: KEEP_HISTORY });
  // The fixture holds none of Grok's own files, so nova is given a session that was made just now.
  const donor = await r.launch(grok(), { name: 'donor', headless: true });
  await r.lead.ask('donor', 'Are you there?');
  const { sessionId } = await donor.info();
  await donor.stop();
  new (loadSqlite())(r.bus.location)
    .exec(
      `delete from members where name = 'donor'; update members set session_id = '${sessionId}' where name = 'nova'`,
    )
    .close();

  await r.bus.resume('nova');
  await expect.poll(() => r.delivery({ id: 7 })).toMatchObject({ state: 'delivered' });
  expect(r.model.copies('nova', 'waiting for nova')).toBe(1);
  expect(processesOf(r.lab).map(({ command }) => command)).toContainEqual(
    expect.stringContaining('Bash(rm:*)'),
  );
});
