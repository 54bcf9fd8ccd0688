import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect, promisify } from 'node:util';
import { expect, inject, onTestFinished, test } from 'vitest';
import { createDatabase, startServer } from '../../../../test/support/postgres.ts';
import { fails, next, team } from './support.ts';

const password = () => new URL(inject('postgres')).password;

function writeConfig({ home }, text) {
  mkdirSync(join(home, '.config/hcom-grok'), { recursive: true });
  writeFileSync(join(home, '.config/hcom-grok/config.toml'), text);
}

const inside = ({ memory }, command) =>
  promisify(execFile)('/bin/sh', ['-c', command], { env: memory.launch.env }).then(({ stdout }) => stdout);

test('the password is in nothing that is printed, or that an agent is given', async () => {
  const r = await team();
  const luna = await r.agent('luna');
  await inside(luna, 'hcom-grok send @lead -- hello');
  expect(await next(r.lead)).toMatchObject({ from: 'luna', text: 'hello' });

  const { env, primer } = luna.memory.launch;
  const shim = readFileSync(join(env.PATH.split(':')[0], 'hcom-grok'), 'utf8');
  const commands = ['config', 'config url', 'config --json', 'status', 'list --json', 'events --json'];
  const outputs = await Promise.all(commands.map((command) => r.cli(command.split(' '))));
  for (const { stdout } of outputs.slice(0, 4)) expect(stdout).toContain(r.bus.location);
  const all = inspect([env, primer, shim, outputs, r.bus, r.lead], { depth: null, maxStringLength: null });
  expect(all).not.toContain(password());
  expect(statSync(env.HCOM_GROK_URL_FILE).mode & 0o777).toBe(0o600);
});

test('a URL that is wrong gets one line, without the password', async () => {
  const r = await team();
  const url = r.lab.env.HCOM_GROK_URL;
  const wrong = [
    [url.replace(password(), `${password()}0`), /authentication failed/],
    [`${url}_missing`, /does not exist/],
    [`${url.replace(`:${password()}`, '')}_missing?password=${password()}`, /does not exist/],
    [url.replace(password(), `12/${password()}`), /percent-encoded/],
    [url.replace(password(), `12?${password()}`), /percent-encoded/],
    [url.replace(password(), `a#${password()}`), /percent-encoded/],
    [url.replace('postgres', 'mysql'), /must look like/],
  ];
  for (const [bad, reason] of wrong) {
    const error = await r.open({ url: bad }).catch((thrown) => thrown);
    const { code, stderr } = await r.cli(['list'], { env: { HCOM_GROK_URL: bad } });
    expect([error.message, stderr, code]).toEqual([
      expect.stringMatching(reason),
      expect.stringMatching(reason),
      1,
    ]);
    expect(stderr.trimEnd()).not.toContain('\n');
    expect(inspect([error, stderr], { depth: null })).not.toContain(password());
  }
  writeConfig(r.lab, `url = "${url}`);
  expect((await r.cli(['config'])).stderr).toMatch(/^[^@]*config\.toml, line 1[^@]*$/);
});

test('an agent stays on the store of its host, whatever the config names', async () => {
  const r = await team();
  const { HCOM_GROK_URL: url, ...env } = r.lab.env;
  writeConfig(r.lab, `url = "${url}"`);
  expect((await r.open({ env })).location).toBe(r.bus.location);
  const elsewhere = [{ dir: join(r.lab.home, 'own') }, { url: await createDatabase(inject('postgres')) }];
  for (const options of elsewhere) {
    const bus = await r.open({ env, ...options });
    expect(bus.location).not.toBe(r.bus.location);
    const boss = await bus.join('boss');
    await inside(await r.agent('luna', undefined, { bus }), 'hcom-grok send @boss -- here');
    expect(await next(boss)).toMatchObject({ from: 'luna', text: 'here' });
  }
});

test('the bus keeps to its own schema, and refuses a database that would mangle text', async () => {
  const r = await team();
  expect(await r.sql(`select tablename from pg_tables where schemaname = 'public'`)).toEqual([]);
  const url = await createDatabase(inject('postgres'), `encoding 'LATIN1' template template0`);
  await fails(r.open({ url }), 'store', /LATIN1.*UTF8/);
});

test('an idle connection keeps no process alive', async () => {
  const r = await team();
  expect(await r.run(`await (await bus.join('nova')).send('lead', 'bye');`).closed).toEqual([0, null]);
});

test("sslmode means what PostgreSQL's manual says, with no warning", async () => {
  const server = await startServer({ tls: true });
  onTestFinished(server.close);
  const r = await team();
  const list = (url, mode) => r.cli(['list'], { env: { HCOM_GROK_URL: `${url}?sslmode=${mode}` } });
  expect(await list(server.url, 'require')).toMatchObject({ code: 0, stderr: '' });
  expect((await list(server.url, 'verify-full')).stderr).toMatch(/self.signed certificate/);
  expect((await list(r.lab.env.HCOM_GROK_URL, 'require')).stderr).toMatch(/does not support SSL/);
});

test('kill ends an agent on this machine while the server is down', async () => {
  const server = await startServer();
  onTestFinished(server.close);
  const r = await team();
  const luna = await r.agent('luna', undefined, { bus: await r.open({ url: server.url }) });
  await server.crash();
  const { code, stderr } = await r.cli(['kill', 'all'], { env: { HCOM_GROK_URL: server.url } });
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/Ended luna, but could not look for others.*server is up/),
  ]);
  expect(await luna.handle.exited()).toEqual({ code: 0 });
});
