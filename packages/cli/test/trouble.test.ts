import { execFile } from 'node:child_process';
import { cpSync, readFileSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { loadSqlite } from '@hcom-grok/core';
import { build } from 'esbuild';
import { memoryTool } from 'hcom-grok/testing';
import { describe, test } from 'vitest';
import { put } from '../../../test/support/machine.ts';
import { CLI, json, refused, rig, withLuna } from './support.ts';

const ROOT = join(CLI, '../..');
const run = (program, args, options) =>
  promisify(execFile)(program, args, options).then(
    (output) => ({ code: 0, ...output }),
    (failure) => failure,
  );

/** Runs the CLI after a script that makes this machine look like another. */
const cliAfter = (r, script, args) =>
  r.cli(args, { env: { NODE_OPTIONS: `--require ${put(join(r.lab.home, 'preload.cjs'), script)}` } });

describe.concurrent('with no working store', () => {
  const emptyLog = (file) => rmSync(`${file}-wal`);
  test.for([
    [
      'deleted',
      (file) => rmSync(dirname(file), { recursive: true }),
      /deleted or emptied under running agents: luna/,
    ],
    ['emptied', (file) => [emptyLog(file), rmSync(`${file}-shm`), truncateSync(file)], /deleted or emptied/],
    ['overwritten', (file) => [emptyLog(file), writeFileSync(file, 'x'.repeat(9000))], /The file is damaged/],
  ])('once it is %s, errors say so, and kill ends the agents', async ([, spoil, cause], { expect }) => {
    await using r = await withLuna({ tag: 'team' });
    spoil(r.bus.location);
    await refused(r.cli(['send', '@luna', '--', 'hi']), 1, cause);
    expect(await json(r.cli(['kill', 'Team', '--json']))).toEqual(['luna']);
    expect(await r.agent.exited()).toEqual({ code: 0 });
  });

  test('kill ends an agent when the disk takes no more writes', async ({ expect }) => {
    await using r = await withLuna();
    const limited = ['-c', 'ulimit -f 0; exec "$@"', 'sh', process.execPath, CLI];
    const cli = (...args) => run('/bin/sh', [...limited, ...args], { env: r.lab.env });
    await refused(cli('send', '@luna', '--', 'hi'), 1, /disk has room/);
    expect((await cli('kill', 'luna')).stdout).toBe('Ended luna.\n');
    expect(await r.agent.exited()).toEqual({ code: 0 });
  });

  test('a program is not told that a deleted store took its message', async ({ expect }) => {
    await using r = await rig();
    rmSync(dirname(r.bus.location), { recursive: true });
    await expect(r.lead.send('user', 'hi')).rejects.toMatchObject({
      code: 'store',
      problem: expect.stringContaining('was deleted'),
      fix: expect.stringContaining('kill all'),
    });
  });
});

test.concurrent.for([
  ['native Windows', "Object.defineProperty(process, 'platform', { value: 'win32' })", /Install it in WSL/],
  ['an NFS home', "require('fs').statfsSync = () => ({ type: 0x6969 })", /is on NFS.*Set HCOM_GROK_DIR/],
  [
    "WSL's /mnt/c, which has no named pipes",
    `const children = require('child_process'), { execFile } = children;
     children.execFile = (_, __, options, done) =>
       execFile('sh', ['-c', 'echo mkfifo: Operation not supported >&2; exit 1'], options, (error, _, stderr) => done(Object.assign(error, { stderr })))`,
    /Operation not supported. Its file system lacks.*outside \/mnt/,
  ],
  [
    'a machine where the addon does not load',
    "process.dlopen = () => { throw new Error('wrong ELF class') }",
    /Cannot load the addon better-sqlite3 on Node \S+: wrong ELF class\. (Install|Use Node 22)/,
  ],
])('on %s, the error names the cause and the fix', async ([, script, pattern]) => {
  await using r = await rig();
  await refused(cliAfter(r, script, ['join', '--name', 'pi']), 1, pattern);
});

test.concurrent('a host answers a command that it is too old to know', async ({ expect }) => {
  await using r = await withLuna();
  const database = new (loadSqlite())(r.bus.location);
  const insert = `insert into commands (member, host, command, at) select name, host, '{"type":"teleport"}', ${Date.now()} from members where name = 'luna'`;
  database.exec(insert);
  await expect
    .poll(() => database.prepare('select result from commands').pluck().get())
    .toMatch(/older hcom-grok.*hcom-grok resume luna/);
  database.close();
});

test.concurrent('once the package has moved, an agent and its host each say so in one line', async ({
  expect,
}) => {
  await using r = await rig();
  const installed = join(r.lab.home, 'installed');
  cpSync(join(ROOT, 'dist'), join(installed, 'dist'), { recursive: true });
  cpSync(join(ROOT, 'package.json'), join(installed, 'package.json'));
  symlinkSync(join(ROOT, 'node_modules'), join(r.lab.home, 'node_modules'));
  const script = `
    import { spawnSync } from 'node:child_process';
    import { renameSync } from 'node:fs';
    import { openBus } from './installed/dist/index.js';
    import { memoryTool } from './installed/dist/testing.js';
    const bus = await openBus();
    const tool = memoryTool();
    await bus.launch(tool, { name: 'luna', headless: true });
    renameSync('installed', 'moved');
    const { stderr } = spawnSync('hcom-grok', ['list'], { env: tool.agent('luna').launch.env, encoding: 'utf8' });
    const answer = await (await bus.join('me')).ask('luna', 'still there?');
    const error = await bus.launch({ use: 'codex' }, { name: 'cody', headless: true }).catch((error) => error);
    console.log(JSON.stringify({ stderr, answer: answer.text, error: error.message }));
    await bus.close();`;
  const program = put(join(r.lab.home, 'program.mjs'), script);
  expect(await json(run(process.execPath, [program], { cwd: r.lab.home, env: r.lab.env }))).toEqual({
    stderr: expect.stringMatching(/^hcom-grok: [^\n]*was moved[^\n]*kill and resume it\.\n$/),
    answer: 'Done.',
    error: expect.stringMatching(/^[^\n]*moved or upgraded[^\n]*Restart/),
  });
});

test.concurrent.for(['esm', 'cjs'])(
  'in an %s bundle, openBus names the fix, and the fix works',
  async (format, { expect }) => {
    await using r = await rig();
    symlinkSync(ROOT, join(dirname(put(join(r.lab.cwd, 'node_modules/.keep'), '')), 'hcom-grok'));
    const source = `import { openBus } from 'hcom-grok';
    openBus().then((bus) => bus.close()).then(() => console.log('opened'), (error) => console.log(error.fix));`;
    const bundled = async (external) => {
      const outfile = join(r.lab.cwd, 'dist', format === 'esm' ? 'cli.mjs' : 'cli.cjs');
      const entryPoints = [put(join(r.lab.cwd, 'app.js'), source)];
      await build({
        entryPoints,
        outfile,
        format,
        external,
        bundle: true,
        platform: 'node',
        logLevel: 'silent',
      });
      return (await run(process.execPath, [outfile], { env: r.lab.env })).stdout;
    };
    expect(await bundled([])).toContain('--external:hcom-grok');
    expect(await bundled(['hcom-grok'])).toBe('opened\n');
  },
);

test.concurrent('status points to a log that has what went wrong, and no body or secret', async ({
  expect,
}) => {
  await using r = await rig({ install: (lab) => Object.assign(lab.env, { SOME_API_KEY: 'hush-hush-1234' }) });
  const tool = memoryTool();
  const onPermission = ({ title }) => {
    if (title === 'parse') JSON.parse('the private body');
    throw Object.assign(new Error('hush-hush-1234 at postgres://me:open-sesame@db/team'), {
      code: 'ECONNRESET',
    });
  };
  await r.launch(tool, { name: 'luna', onPermission });
  await (await r.lead.send('luna', 'the private body')).delivered();
  for (const title of ['parse', 'connect']) await tool.agent('luna').launch.host.permit({ title });
  const { detail } = JSON.parse((await r.cli(['status', '--json'])).stdout).find(
    ({ name }) => name === 'log',
  );
  const log = readFileSync(detail.split(' ')[0], 'utf8');
  expect(log).toMatch(
    /luna: new memory.*luna: busy.*onPermission for luna: SyntaxError at .*\[secret\] at postgres/s,
  );
  expect(log).not.toMatch(/private|hush|sesame/);
});
