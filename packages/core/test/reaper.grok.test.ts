import { readFileSync, readlinkSync } from 'node:fs';
import { grok } from 'hcom-grok/grok';
import { installGrok, processesOf } from 'hcom-grok/testing';
import { expect, test } from 'vitest';
import { rig } from '../../../test/support/rig.ts';

const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];

test.runIf(process.platform === 'linux')('a terminal host is one Node process', async () => {
  // Grok's own npm launcher is a Node script, so the bare binary is used.
  await using r = await rig({ install: (lab) => installGrok(lab, { launcher: false }) });
  await r.launch(grok(), { terminal: 'hidden', detached: true });
  const host = processesOf(r.lab).find(({ command }) => command.endsWith('/host.js'));
  const programs = childrenOf(host.pid).map((pid) => readlinkSync(`/proc/${pid}/exe`));
  expect(programs.length).toBeGreaterThan(1);
  expect(programs).not.toContain(readlinkSync(`/proc/${host.pid}/exe`));
});
