import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openBus } from 'hcom-grok';
import { processesOf } from 'hcom-grok/testing';
import { test } from 'vitest';
import { settingsFor } from '../../../../src/open-bus.ts';
import { launchOf, writeModule, writeTool } from '../../../../test/support/module-tool.ts';
import { rig } from '../../../../test/support/rig.ts';
import { THE_HOST } from '../../src/host/protocol.ts';
import { findMember } from '../../src/store/find-members.ts';
import { queueCommand } from '../../src/store/members.ts';
import { openStore } from '../../src/store/open.ts';

// This opener returns at once, as tmux does.
const PLACES = { detached: { detached: true, headless: true }, window: { terminal: `sh -c '"$@" &' sh` } };
const hosts = (r) => processesOf(r.lab).filter(({ command }) => command.includes('/host.js'));
const orders = (r) => readdirSync(join(settingsFor({ env: r.lab.env }).privateDir, 'orders'));

test.concurrent('detached agents share a host, which ends after the last, even as another launch comes', async ({
  expect,
}) => {
  await using r = await rig();
  const tool = { use: writeTool(r) };
  const [first, second] = await r.bus.launchMany(2, tool, { name: 'w', cwd: r.lab.cwd, ...PLACES.detached });
  expect(launchOf(r, 'w-1').pid).toBe(launchOf(r, 'w-2').pid);
  await first.stop();
  let last = second;
  for (let round = 0; round < 3; round++) {
    await last.stop();
    last = await r.launch(tool, PLACES.detached);
  }
  expect((await r.lead.ask(last.name, 'There?')).text).toBe('Done.');
  await last.stop();
  await expect.poll(() => hosts(r)).toEqual([]);
  expect(orders(r)).toEqual([]);
});

test.concurrent('a launch that meets a dying host goes to a new one', async ({ expect }) => {
  await using r = await rig();
  const tool = { use: writeTool(r) };
  await r.launch(tool, { name: 'luna', ...PLACES.detached });
  const { pid } = launchOf(r, 'luna');
  process.kill(pid, 'SIGSTOP');
  const launching = r.launch(tool, { name: 'nova', ...PLACES.detached });
  await expect.poll(() => orders(r)).toHaveLength(1);
  process.kill(pid, 'SIGKILL');
  await launching;
  expect(launchOf(r, 'nova').pid).not.toBe(pid);
  // On a server, the dead host's agent would count as running until its lease ends.
  await r.bus.kill('nova');
});

test.concurrent.for(Object.keys(PLACES))('an aborted %s launch leaves nothing', async (place, { expect }) => {
  await using r = await rig();
  const options = { name: 'luna', args: ['hang'], ...PLACES[place] };
  const tool = { use: writeTool(r) };
  const stop = new AbortController();
  const launching = r.launch(tool, { ...options, signal: stop.signal });
  await expect.poll(() => existsSync(join(r.lab.cwd, 'luna.json'))).toBe(true);
  stop.abort(new Error('enough'));
  await expect(launching).rejects.toThrow('enough');
  expect((await r.bus.members({ all: true })).map(({ name }) => name)).toEqual(['lead', 'user']);

  const other = await openBus({ env: r.lab.env });
  const early = expect(other.launch(tool, { ...options, cwd: r.lab.cwd })).rejects.toThrow(
    /closed during the launch/,
  );
  await expect.poll(() => orders(r).length > 0 || hosts(r).length > 0, { interval: 1 }).toBe(true);
  await other.close();
  await early;
  await expect.poll(() => hosts(r)).toEqual([]);
  expect(orders(r)).toEqual([]);
});

test.concurrent.for(Object.keys(PLACES))('a %s host that dies says so', async (place, { expect }) => {
  await using r = await rig();
  await expect(r.launch({ use: writeTool(r) }, { args: ['die'], ...PLACES[place] })).rejects.toThrow(
    /host ended.* during the launch/,
  );
});

test.skipIf(process.env.HCOM_GROK_TEST_POSTGRES).concurrent.for(Object.keys(PLACES))(
  'a %s host that cannot open the store says why',
  async (place, { expect }) => {
    await using r = await rig();
    const preload = writeModule(
      r,
      'no-addons.mjs',
      `process.dlopen = () => { throw new Error('no addons here'); };`,
    );
    await using bus = await openBus({ env: { ...r.lab.env, NODE_OPTIONS: `--import=${preload}` } });
    await expect(bus.launch({ use: writeTool(r) }, { cwd: r.lab.cwd, ...PLACES[place] })).rejects.toThrow(
      /no addons here/,
    );
    expect(orders(r)).toEqual([]);
  },
);

test.concurrent('nothing in the store makes a process load a module or launch an agent', async ({
  expect,
}) => {
  await using r = await rig();
  const agent = await r.launch({ use: writeTool(r) }, { name: 'luna', ...PLACES.detached });
  const settings = settingsFor({ env: r.lab.env });
  const planted = writeModule(
    r,
    'planted.mjs',
    `fs.writeFileSync(${JSON.stringify(join(r.lab.cwd, 'loaded'))}, '');`,
  );
  const spec = {
    name: 'nova',
    tool: { use: planted },
    args: [],
    cwd: r.lab.cwd,
    headless: true,
    detached: true,
    origin: { type: 'new' },
  };
  writeFileSync(join(r.lab.cwd, 'x.order'), JSON.stringify({ spec, env: {} }));
  const store = await openStore(settings);
  try {
    const { host } = await store.read((db) => findMember(db, 'luna'));
    for (const token of ['0123abcd', `/${'../'.repeat(20)}${r.lab.cwd}/x`])
      await store.write((tx) => queueCommand(tx, THE_HOST, host, { type: 'launch', token, spec }));
    const answers = () => store.read((db) => db.selectFrom('commands').select('result').execute());
    await expect.poll(answers).toEqual(Array(2).fill({ result: expect.stringContaining('"code"') }));
    await agent.stop();
    await store.write(({ db }) =>
      db.updateTable('members').set({ tool: planted }).where('name', '=', 'luna').execute(),
    );
  } finally {
    await store.close();
  }
  await r.bus.transcript('luna').catch(() => {});
  await r.bus.resume('luna');
  expect([existsSync(join(r.lab.cwd, 'loaded')), (await r.bus.member('luna')).tool]).toEqual([
    false,
    'memory',
  ]);
});
