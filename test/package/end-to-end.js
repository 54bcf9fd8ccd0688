import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import { openBus } from 'hcom-grok';
import { grok } from 'hcom-grok/grok';
import { conformance, createLab, installGrok } from 'hcom-grok/testing';

const keys = {
  interrupt: '\x03',
  dialog: 'Yes, proceed',
  allow: (screen) => /(\d) \(.\) Yes, proceed/.exec(screen)[1],
};
const SUBJECTS = {
  attach: { terminal: keys, midTurn: true },
  sentinel: { terminal: { ...keys, typesToWake: true }, options: { strategy: 'sentinel' } },
  headless: { midTurn: true },
};

test('every entry point loads', async () => {
  for (const tool of ['claude', 'codex', 'acp'])
    assert.equal(typeof (await import(`hcom-grok/${tool}`))[tool], 'function');
});

test('the installed command launches an agent and asks it', async (context) => {
  const lab = await createLab(() => 'Hello from Grok.');
  await installGrok(lab);
  const cli = (...args) =>
    promisify(execFile)(resolve('node_modules/.bin/hcom-grok'), args, { cwd: lab.cwd, env: lab.env });
  context.after(() => cli('kill', 'all').finally(lab.close));
  await cli('grok', '--headless', '--name', 'luna');
  assert.equal((await cli('ask', '@luna', '--', 'Hello?')).stdout, 'Hello from Grok.\n');
  await cli('status');
});

for (const [route, subject] of Object.entries(SUBJECTS)) {
  describe(`${route} on Node ${process.version}`, { concurrency: 3 }, () => {
    for (const { name, run, heavy } of conformance({
      openBus,
      install: installGrok,
      tool: () => grok(),
      ...subject,
    }))
      if (!heavy) test(name, run);
  });
}
