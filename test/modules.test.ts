import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { defineTool, HcomError, onHandoff, onReceipt, openBus } from 'hcom-grok';
import { auto, grok } from 'hcom-grok/grok';
import { memoryTool } from 'hcom-grok/testing';
import { test } from 'vitest';
import { settingsFor } from '../src/open-bus.ts';
import { launchOf, writeModule, writeTool } from './support/module-tool.ts';
import { rig } from './support/rig.ts';

const savedFile = (r, name) => join(settingsFor({ env: r.lab.env }).privateDir, 'launches', `${name}.json`);
const savedSpec = (r, name) => JSON.parse(readFileSync(savedFile(r, name), 'utf8')).spec;

test.concurrent('a tool, a strategy and an ack policy of one’s own run detached, and the CLI resumes them', async ({
  expect,
}) => {
  await using r = await rig();
  const { default: myTool } = await import(pathToFileURL(writeTool(r)).href);
  const strategy = writeModule(
    r,
    'Strategy.mjs',
    `export default ({ name } = { name: 'bare' }) => ({ ...overChannel('prompt'), name });`,
  );
  const ack = writeModule(
    r,
    'ack.mjs',
    `export default { name: 'mine', instruction: 'MY-ACK', judge: () => 'delivered' };`,
  );
  const agent = await r.launch(myTool({ answer: 'Mine.' }), {
    name: 'luna',
    detached: true,
    terminal: 'hidden',
    args: ['-a'],
    env: { MY_SECRET: 'made-up-secret' },
    strategy: { use: strategy, options: { name: 'own' } },
    ack: { use: ack },
    limits: { attempts: Infinity, settleMs: 7 },
  });
  expect([agent.local, launchOf(r, 'luna').pid === process.pid, await agent.liveText()]).toEqual([
    false,
    false,
    '',
  ]);
  expect(readFileSync(savedFile(r, 'luna'), 'utf8')).not.toContain('made-up-secret');
  await agent.stop();

  expect(await r.cli(['resume', 'luna', '-b'])).toMatchObject({ code: 0, stdout: 'luna\n' });
  expect(launchOf(r, 'luna')).toMatchObject({
    args: ['-a', '-b'],
    strategy: 'own',
    terminal: 'hidden',
    primer: expect.stringContaining('MY-ACK'),
  });
  expect(savedSpec(r, 'luna').limits).toEqual({ attempts: null, settleMs: 7 });
  expect((await r.lead.ask('luna', 'Whose?')).text).toBe('Mine.');

  await r.cli(['fork', 'luna', '--name', 'nova', '--strategy', './Strategy.mjs']);
  expect([launchOf(r, 'nova').strategy, savedSpec(r, 'nova').strategy]).toEqual(['bare', { use: strategy }]);
});

test.concurrent('a changed copy of a stock object is kept or refused, and never replaced', async ({
  expect,
}) => {
  await using r = await rig();
  const detached = (tool, options) => r.launch(tool, { detached: true, headless: true, ...options });
  await expect(detached({ ...grok() })).rejects.toThrow(/cannot use the tool "grok".*as a module/);
  await expect(detached(Object.assign(grok(), { primer: 'x' }))).rejects.toThrow(/cannot use the tool/);
  await expect(detached(grok(), { strategy: { ...auto() } })).rejects.toThrow(
    /cannot use the strategy "auto"/,
  );
  await expect(detached(grok(), { ack: { ...onReceipt() } })).rejects.toThrow(/cannot use the ack policy/);
  await expect(detached(defineTool(writeTool(r), memoryTool)({ respond() {} }))).rejects.toThrow(
    /cannot use the tool/,
  );
  // These reach the host, which finds no Grok in the lab.
  await expect(detached(grok(), { strategy: auto(), ack: onHandoff() })).rejects.toThrow(
    /Cannot find `grok`/,
  );

  const tool = memoryTool();
  const strategy = { ...tool.strategies[0] };
  await (await r.launch(tool, { name: 'luna', headless: true, strategy })).stop();
  await (await r.bus.resume('luna')).stop();
  expect(tool.agent('luna').launch.strategy).toBe(strategy);
  await using other = await openBus({ env: r.lab.env });
  await expect(other.resume('luna')).rejects.toThrow(/tool "memory" is not built in.*`tool` option/);
  await expect(other.resume('luna', { tool })).rejects.toThrow(
    /strategy "auto" is not built in.*`strategy` option/,
  );
  await other.resume('luna', { tool, strategy: 'auto' });
  expect(tool.agent('luna').launch.strategy).toBe(tool.strategies[0]);
});

test.concurrent('a bad module gets an error that names it', async ({ expect }) => {
  await using r = await rig();
  const launch = (source, name) => r.launch({ use: writeModule(r, name, source) }, { headless: true });
  await expect(r.launch({ use: join(r.lab.cwd, 'none.mjs') })).rejects.toThrow(
    /tool module .*none.mjs does not exist/,
  );
  await expect(launch(`throw new Error('boom');`, 'a.mjs')).rejects.toThrow(/a.mjs failed to load: boom/);
  await expect(launch(`export default { name: 'x' };`, 'b.mjs')).rejects.toThrow(
    /b.mjs exports no tool.*`start`/,
  );
  await expect(r.launch({ use: writeTool(r), options: { answer() {} } })).rejects.toThrow(/not plain JSON/);
  await expect(r.launch(grok)).rejects.toThrow(/Call its factory/);

  // The module's HcomError is another copy of the class than the CLI's, and still decides the exit code.
  writeModule(r, 'c.mjs', `throw new HcomError('invalid', 'Not so.');`);
  expect(await r.cli(['grok', '--strategy', './c.mjs'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Not so.'),
  });
  class Special extends HcomError {}
  expect([
    new Special('launch', '') instanceof HcomError,
    new HcomError('launch', '') instanceof Special,
  ]).toEqual([true, false]);
});

test.concurrent('a launch that was saved in format 1 resumes', async ({ expect }) => {
  await using r = await rig();
  const tool = memoryTool();
  await (await r.launch(tool, { name: 'luna', headless: true })).stop();
  const old = {
    tool: { name: 'memory' },
    args: ['--deny', 'X'],
    strategy: 'when-idle',
    ack: 'explicit',
    headless: true,
  };
  writeFileSync(savedFile(r, 'luna'), JSON.stringify(old));
  await r.bus.resume('luna');
  expect(tool.agent('luna').launch).toMatchObject({
    args: old.args,
    strategy: { name: 'auto' },
    terminal: undefined,
    primer: expect.stringContaining('acknowledge it'),
  });
  expect(savedSpec(r, 'luna')).toMatchObject({ args: old.args, ack: { use: 'explicit' } });
});
