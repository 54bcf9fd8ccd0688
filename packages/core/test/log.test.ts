import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createLab } from 'hcom-grok/testing';
import { expect, test } from 'vitest';
import { Log, logFolder } from '../src/log.ts';

test('logs are bounded in size and in number', async () => {
  await using lab = await createLab();
  const settings = { privateDir: lab.home, env: {} };
  const folder = logFolder(settings);
  const chatty = new Log(settings);
  for (let line = 0; line < 3000; line++) chatty.write(`${line} ${'x'.repeat(5000)}`);
  const bytes = readdirSync(folder).map((file) => statSync(join(folder, file)).size);
  expect(bytes).toHaveLength(2);
  expect(Math.max(...bytes)).toBeLessThan(257 * 1024);

  for (let host = 0; host < 60; host++) new Log(settings).write('started');
  expect(readdirSync(folder)).toHaveLength(50);
});
