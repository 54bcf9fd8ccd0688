import { appendFileSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createLab } from 'hcom-grok/testing';
import { expect, test, vi } from 'vitest';
import { LineTail } from '../src/process/line-tail.ts';

vi.mock('node:fs', async (original) => {
  const fs = await original();
  return { ...fs, openSync: vi.fn(fs.openSync) };
});

test('it gives whole lines once, and starts again when the file is rewritten in place', async () => {
  await using lab = await createLab();
  const path = join(lab.cwd, 'log');
  const tail = new LineTail(path);
  const read = () => {
    const seen = [];
    tail.read(
      (line) => seen.push(line),
      () => seen.push('(again)'),
    );
    return seen;
  };
  const bytes = Buffer.from('one\n語\n');
  expect(read()).toEqual([]);
  writeFileSync(path, bytes.subarray(0, 5));
  expect(read()).toEqual(['one']);
  appendFileSync(path, bytes.subarray(5));
  expect([read(), read()]).toEqual([['語'], []]);
  writeFileSync(path, 'another\nlonger text\n');
  expect(read()).toEqual(['(again)', 'another', 'longer text']);
});

test('a file that vanishes just before it is opened, or a line that fails, stops nothing', async () => {
  await using lab = await createLab();
  const path = join(lab.cwd, 'log');
  const tail = new LineTail(path);
  const seen = [];
  const read = () => tail.read((line) => seen.push(JSON.parse(line)));
  writeFileSync(path, '1\n');
  openSync.mockImplementationOnce((...args) => {
    rmSync(path);
    return openSync(...args);
  });
  read();
  expect(seen).toEqual([]);
  writeFileSync(path, '1\n{\n2\n');
  read();
  expect(seen).toEqual([1, 2]);
});
