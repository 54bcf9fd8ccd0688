import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import Module from 'node:module';
import { join } from 'node:path';
import { openBus } from 'hcom-grok';
import { memoryTool } from 'hcom-grok/testing';
import { test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../../src/tools.ts';
import { put } from '../../../test/support/machine.ts';
import { CLI, json, refused, rig } from './support.ts';

const configure = ({ lab }, text) => put(join(lab.home, '.config/hcom-grok/config.toml'), text);

test.concurrent('config shows where each value comes from, and what is wrong with one', async ({
  expect,
}) => {
  await using r = await rig();
  const path = configure(r, '\ufeffmax_hops = 7\r\ntag = "Team"\r\n');
  const env = { HCOM_GROK_TAG: 'ops' };
  expect(await json(r.cli(['config', '--json'], { env }))).toMatchObject({
    values: { max_hops: 7, tag: 'ops', strategy: 'auto' },
    sources: { max_hops: path, tag: 'HCOM_GROK_TAG', strategy: 'default' },
  });
  expect((await r.cli(['config'])).stdout).toContain(`max_hops = 7  # ${path}`);
  expect((await r.cli(['config', 'Max-Hops'])).stdout).toBe('7\n');
  await refused(
    r.cli(['list'], { env: { HCOM_GROK_MAX_HOPS: 'many' } }),
    1,
    /HCOM_GROK_MAX_HOPS: max_hops must/,
  );
  for (const [text, pattern] of [
    ['max_hop = 7', /config.toml: unknown key "max_hop"/],
    ['strategy = "fast"', /config.toml: strategy must be one of/],
    ['claude_strategy = "sentinel"', /claude_strategy must be one of auto, hooks, retrieval/],
    [Buffer.from('grok_args = ["--deny", "Read(café)"]', 'latin1'), /config.toml is not in UTF-8. Save it/],
    ['\nnotes = "open', /config.toml, line 2/],
  ]) {
    configure(r, text);
    await refused(r.cli(['config']), 1, pattern);
  }
});

test.concurrent("hooks are added and removed, and another's file is left alone", async ({ expect }) => {
  await using r = await rig();
  const hooks = (...args) => json(r.cli(['hooks', ...args, '--json']));
  expect(await hooks('add', 'grok')).toMatchObject({ state: 'current' });
  expect(await hooks()).toMatchObject({ state: 'current' });
  const { path } = await hooks('remove');
  expect(await hooks('status')).toMatchObject({ state: 'missing' });
  put(path, '{"mine": 1}');
  await refused(r.cli(['hooks', 'add']), 1, /left alone/);
  expect(readFileSync(path, 'utf8')).toBe('{"mine": 1}');
});

test.concurrent('status names the fix for each fault', async ({ expect }) => {
  await using r = await rig();
  const status = async (env) => {
    const { code, stdout } = await r.cli(['status', '--json'], { env });
    return { code, ...Object.fromEntries(JSON.parse(stdout).map((check) => [check.name, check])) };
  };
  expect(await status({ HCOM_GROK_DIR: join(put(join(r.lab.cwd, 'file'), ''), 'bus') })).toMatchObject({
    code: 1,
    grok: { state: 'fail', fix: expect.stringContaining('Install Grok') },
    hooks: { state: 'warn', fix: expect.stringContaining('hooks add') },
    store: { state: 'fail', fix: expect.stringContaining('A file is in the way') },
    'native modules': { state: 'ok' },
  });
  put(join(r.lab.bin, 'grok'), '#!/bin/sh\necho "grok $VERSION"', 0o755);
  expect(await status({ VERSION: '1.0.100' })).toMatchObject({
    code: 0,
    grok: { state: 'warn' },
    store: { state: 'ok' },
  });
  configure(r, 'max_hops = 0');
  expect(await status({ VERSION: '0.9.9' })).toMatchObject({
    grok: { state: 'fail' },
    config: { state: 'fail', detail: expect.stringContaining('max_hops') },
  });
});

test.concurrent("join gives a name an inbox, and its primer's commands work", async ({ expect }) => {
  await using r = await rig();
  const { stdout } = await r.cli(['join', '--name', 'Pi']);
  const command = (verb) => new RegExp(`^hcom-grok (${verb} .*)`, 'm').exec(stdout)[1];
  const answer = r.lead.ask('pi', 'there?');
  const { id } = await json(r.cli(command('listen').split(' ')));
  await r.cli(command('send').replace('NAME', 'lead').replace('ID', id).replaceAll("'", '').split(' '));
  expect(await answer).toMatchObject({ from: 'pi', text: 'text' });
  await refused(r.cli(['join', '--name', 'lead']), 1, /already running/);
});

test.concurrent('send loads nothing that only a host needs, and caches code only beside the bundle', async ({
  expect,
}) => {
  await using r = await rig();
  const dist = join(r.lab.cwd, 'odd #100% path', 'dist');
  for (const file of ['cli.cjs', 'cli-main.cjs', 'host.js', 'reaper.js'])
    cpSync(join(CLI, '..', file), join(dist, file));
  symlinkSync(join(import.meta.dirname, '../../../node_modules'), join(dist, 'node_modules'));
  const spy = put(
    join(dist, 'spy.cjs'),
    "process.on('exit', () => require('fs').writeSync(1, [...process.moduleLoadList, ...Object.keys(require.cache)].join()))",
  );
  const args = ['-r', spy, join(dist, 'cli.cjs'), 'send', '@lead', '--', 'hi'];
  const output = execFileSync(process.execPath, args, { env: r.lab.env }).toString();

  expect(output).toContain('Sent message 1');
  expect(output).not.toMatch(
    /child_process|NativeModule net\b|node-pty|xterm|agentclientprotocol|node_modules\/(pg|ws)\//,
  );
  expect(existsSync(join(dist, 'compile-cache'))).toBe('enableCompileCache' in Module);
  expect(readdirSync(r.lab.env.TMPDIR)).toEqual([]);
});

test.concurrent('an agent cannot choose the compile cache of its command', async ({ expect }) => {
  await using r = await rig();
  const tool = memoryTool();
  await r.launch(tool, { name: 'luna' });
  const chosen = join(r.lab.cwd, 'chosen');
  const env = { ...tool.agent('luna').launch.env, NODE_COMPILE_CACHE: chosen };
  expect(execFileSync('hcom-grok', ['list'], { env }).toString()).toContain('luna');
  expect(existsSync(chosen)).toBe(false);
});

test.concurrent('status checks the tools that are installed, and no others', async ({ expect }) => {
  await using r = await rig();
  configure(r, 'strategy = "when-idle"');
  put(join(r.lab.bin, 'claude'), '#!/bin/sh\necho "2.1.1 (Claude Code)"', 0o755);
  put(join(r.lab.bin, 'codex'), '#!/bin/sh\necho "codex-cli 0.177.4"', 0o755);
  const checks = await json(r.cli(['status', '--json']));
  expect(checks.map(({ name, state }) => `${name} ${state}`)).toEqual([
    'claude warn',
    'codex ok',
    'config ok',
    'store ok',
    'native modules ok',
    'log ok',
  ]);
  expect(checks[0]).toMatchObject({
    detail: expect.stringContaining('older than'),
    fix: 'Run `claude update`.',
  });
});

test.concurrent('the config knows the strategies that each tool has', async ({ expect }) => {
  for (const [name, { load, strategies: names }] of Object.entries(BUILT_IN_TOOLS)) {
    const { strategies } = (await load())({ command: name });
    expect(names.toSorted()).toEqual(strategies.map((strategy) => strategy.name).sort());
  }
});

test.concurrent.for(Object.keys(BUILT_IN_TOOLS))(
  'the config gives %s its own arguments and strategy',
  async (name, { expect }) => {
    await using r = await rig();
    configure(r, `strategy = "when-idle"\n${name}_args = "--for ${name}"\n${name}_strategy = "retrieval"`);
    await using bus = await openBus({ env: r.lab.env });
    const memory = memoryTool();
    const { strategies } = (await BUILT_IN_TOOLS[name].load())({ command: name });
    const launched = async (tool, agent) => {
      await bus.launch({ ...memory, name: tool, strategies }, { name: agent, headless: true });
      const { args, strategy } = memory.agent(agent).launch;
      return [args, strategy.name];
    };
    expect(await launched(name, 'luna')).toEqual([['--for', name], 'retrieval']);
    expect(await launched('another', 'nova')).toEqual([[], name === 'codex' ? 'when-idle' : 'auto']);
  },
);
