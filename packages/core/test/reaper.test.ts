import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { createLab, processesOf } from 'hcom-grok/testing';
import { expect, onTestFinished, test } from 'vitest';
import { put } from '../../../test/support/machine.ts';
import { startChild } from '../src/process/child.ts';
import { createReaper } from '../src/process/reaper.ts';
import { runProgram } from './store/support.ts';

const childrenOf = (parent) =>
  execFileSync('ps', ['-A', '-o', 'ppid=', '-o', 'pid=', '-o', 'comm='], { encoding: 'utf8' })
    .split('\n')
    .map((row) => row.trim().split(/\s+/))
    .filter(([ppid]) => Number(ppid) === parent)
    .map(([, pid, program]) => ({ pid: Number(pid), program: basename(program) }));

const reapers = () => childrenOf(process.pid).filter(({ program }) => program === 'sh');

test('the cleanup program gets the last list unaltered, and does not start if nothing is watched', async () => {
  await using lab = await createLab();
  const output = join(lab.cwd, 'runs');
  const script = put(
    join(lab.cwd, 'reaper.cjs'),
    `require('fs').appendFileSync(${JSON.stringify(output)}, process.argv[3] + '\\n')`,
  );
  const reaper = createReaper(script, () => undefined);
  const child = startChild('cat', [], { cwd: lab.cwd, env: lab.env, reaper });
  expect(reapers()).toHaveLength(1);
  await child.stop();
  await expect.poll(reapers).toEqual([]);
  expect(existsSync(output)).toBe(false);

  const targets = [{ folder: ' a "b" \\ $HOME `c` * \n ā…🙂' }, { group: 1234 }];
  const source = JSON.stringify(new URL('../src/process/reaper.ts', import.meta.url).href);
  const host = `const { createReaper } = await import(${source});
    const reaper = createReaper(${JSON.stringify(script)}, () => undefined);
    const forget = reaper.watch({ group: 99 });
    for (const item of ${JSON.stringify(targets)}) reaper.watch(item);
    forget();`;
  execFileSync(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', host], { env: lab.env });
  await expect.poll(() => readFileSync(output, 'utf8')).toBe(`${JSON.stringify(targets)}\n`);
});

test('a host runs no second Node, and counts as living until what it left is gone', async () => {
  const lab = await createLab();
  onTestFinished(() => lab.close());
  // The child ignores SIGTERM, so the cleanup takes long enough to be seen.
  const host = runProgram(
    lab.env,
    `const tool = memoryTool();
     await bus.launch(tool, { name: 'luna', headless: true });
     const { spawn } = await import('node:child_process');
     const child = spawn('sh', ['-c', 'trap "" TERM; echo; exec sleep 600'], { detached: true });
     tool.agent('luna').launch.host.reaper.watch({ group: child.pid });
     child.stdout.once('data', () => say(child.pid));`,
  );
  const agent = await host.said();
  const others = childrenOf(host.child.pid).filter(({ pid }) => pid !== agent);
  expect(others).toMatchObject([{ program: 'sh' }]);

  const watcher = runProgram(
    lab.env,
    `const luna = await bus.agent('luna'); say('watching'); await luna.exited(); say('stopped');`,
  );
  await watcher.said();
  await host.kill();
  await watcher.said();
  expect(processesOf(lab).map(({ pid }) => pid)).not.toContain(agent);
});
