import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { openBus } from 'hcom-grok';
import { expect, test } from 'vitest';
import { CLI, json, messagesOn, refused, rig, withLuna } from './support.ts';

const shell = ({ lab }, script) =>
  promisify(execFile)('bash', ['-c', `hcom() { "${process.execPath}" "${CLI}" "$@"; }; ${script}`], {
    env: lab.env,
    cwd: lab.cwd,
  }).then(
    (output) => ({ code: 0, ...output }),
    (failure) => failure,
  );

test.concurrent('a body arrives byte for byte, from arguments, stdin and a file', async ({ expect }) => {
  await using r = await withLuna();
  const body = '\ufeff/clear\t<T> @path\r\n--json 日本語 👩‍👩‍👧 \ufffd\n\n';
  writeFileSync(join(r.lab.cwd, 'body'), body);
  for (const [args, input] of [[['--', body]], [['--stdin'], body], [['--file', 'body']]]) {
    const { id, to } = await json(r.cli(['send', '--wait', '@Luna', '--json', ...args], { input }));
    expect(to).toEqual(['luna']);
    expect(await r.bus.trace(id)).toMatchObject({
      from: 'user',
      text: body,
      deliveries: [{ state: 'delivered' }],
    });
  }
  expect(r.luna.heard.split(body)).toHaveLength(4);
});

test.concurrent('flags reach the message, and words after -- are only text', async ({ expect }) => {
  await using r = await withLuna({ tag: 'team' });
  const first = await r.lead.send('user', 'hello');
  const args = ['send', '@team', '@lead', '--from', 'CI', '--intent', 'Ack', '--thread', 't', '--key', 'k'];
  const send = () =>
    json(r.cli([...args, '--reply-to', `${first.id}`, '--json', '--', '@all', '--help', '--', 'x']));
  const sent = await send();
  expect(sent.to.toSorted()).toEqual(['lead', 'luna']);
  expect((await send()).id).toBe(sent.id);
  expect(await r.bus.trace(sent.id)).toMatchObject({
    from: 'ci',
    intent: 'ack',
    thread: 't',
    replyTo: first.id,
    text: '@all --help -- x',
  });
});

test.concurrent('bad input gets one line, and nothing is sent', async ({ expect }) => {
  await using r = await withLuna();
  await Promise.all(
    [
      ['send -- a shell swallowed the name', 2, /no recipient/],
      ['send luna -- hi', 2, /not an @name/],
      ['send @luna hi', 2, /text after --/],
      ['send @lnua -- hi', 1, /Did you mean "luna"/],
      ['send @lead @lunna -- hi', 1, /Did you mean "luna"/],
      ['send @luna', 2, /no message/],
      ['send @luna --', 2, /empty/],
      ['send @luna --stdin -- hi', 2, /once/],
      ['send @luna --file nowhere', 1, /nowhere cannot be read/],
      ['send @luna --file /dev/zero', 2, /over 1 MiB/],
      ['send @luna --intent shout -- hi', 2, /Unknown intent/],
      ['send @luna --wait soon -- hi', 2, /number of seconds/],
      ['sned @luna -- hi', 2, /Did you mean send/],
      ['2 send @luna -- hi', 2, /number goes before/],
    ].map(([line, code, pattern]) => refused(r.cli(line.split(' ')), code, pattern)),
  );
  await refused(shell(r, 'yes | hcom send @luna --stdin'), 2, /over 1 MiB/);
  await refused(shell(r, "printf 'caf\\xe9' | hcom send @luna --stdin"), 2, /not valid UTF-8/);
  if (process.platform === 'linux')
    await refused(shell(r, "hcom send @luna -- $'caf\\xe9'"), 2, /not valid UTF-8/);
  expect(await messagesOn(r.bus)).toEqual([]);
});

test.concurrent('a full disk is named, and leaves earlier mail whole', async ({ expect }) => {
  await using r = await rig();
  await r.lead.send('user', 'before');
  writeFileSync(join(r.lab.cwd, 'big'), 'x'.repeat(2 ** 20));
  // A limit on file size fails writes as a full disk does, for root too.
  await refused(
    shell(r, 'ulimit -f 512; hcom send @lead --file big'),
    1,
    /Cannot use the store.*disk has room/,
  );
  await json(r.cli(['send', '@lead', '--file', 'big', '--json']));
  expect((await messagesOn(r.bus)).map(({ text }) => text.length)).toEqual([6, 2 ** 20]);
});

test.concurrent('a folder that cannot be made is named', async () => {
  await using r = await rig();
  const parent = join(r.lab.cwd, 'locked');
  // Root ignores modes, but nobody can make a folder inside a file.
  if (process.getuid() === 0) writeFileSync(parent, '');
  else mkdirSync(parent, 0o500);
  const env = { HCOM_GROK_DIR: join(parent, 'bus') };
  await refused(
    r.cli(['send', '@user', '--', 'hi'], { env }),
    1,
    /store at .*locked\/bus.*A file is in the way/,
  );
});

test.concurrent('--wait times out and says why, and the message is kept', async ({ expect }) => {
  await using r = await withLuna();
  r.luna.block('a dialog is open');
  await refused(
    r.cli(['send', '@luna', '--wait', '0.3', '--', 'hi']),
    124,
    /luna: pending.*a dialog is open/,
  );
  expect((await r.cli(['trace', '1'])).stdout).toMatch(/luna +pending .*a dialog is open/);
  r.luna.block(undefined);
  await expect.poll(() => r.luna.heard).toContain('\nhi\n');
  await r.agent.idle();
  expect(await json(r.cli(['trace', '1', '--json']))).toMatchObject({
    id: 1,
    deliveries: [{ to: 'luna', state: 'delivered', route: 'prompt', attempts: 1 }],
  });
});

test.concurrent('ask prints the reply, and gives up on a timeout or a signal', async ({ expect }) => {
  await using r = await withLuna({ respond: () => 'four' });
  expect(await r.cli(['ask', '@luna', '--', '2+2?'])).toEqual({ code: 0, stdout: 'four\n', stderr: '' });
  expect(await json(r.cli(['ask', '@luna', '--json', '--', '2+2?']))).toMatchObject({
    from: 'luna',
    text: 'four',
  });
  await refused(r.cli(['ask', '@lead', '--timeout', '0.1', '--', 'well?']), 124, /lead did not answer/);

  const asking = r.start(['ask', '@lead', '--', 'again?']);
  await expect.poll(async () => (await r.bus.member('lead')).pending).toBe(2);
  asking.kill('SIGINT');
  await expect.poll(() => asking.exitCode).toBe(130);
  expect(await r.bus.recent(9, { types: ['unanswered'] })).toHaveLength(2);
});

test('32 processes send 50 each into a store that does not exist yet', async () => {
  await using r = await rig();
  const dir = join(r.lab.cwd, 'new');
  const script = `
    const bus = await (await import(${JSON.stringify(join(CLI, '../index.js'))})).openBus();
    const me = await bus.as(process.argv[1]);
    for (let n = 0; n < 50; n++) await me.send('user', String(n));
    await bus.close();`;
  const names = Array.from({ length: 32 }, (_, n) => `s${n}`);
  const env = { ...r.lab.env, HCOM_GROK_DIR: dir };
  await Promise.all(
    names.map((name) =>
      promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, name], { env }),
    ),
  );
  await using bus = await openBus({ env });
  const sent = await bus.recent(2000, { types: ['message'] });
  expect(sent).toHaveLength(1600);
  for (const name of names)
    expect(sent.filter(({ member }) => member === name).map(({ text }) => Number(text))).toEqual([
      ...Array(50).keys(),
    ]);
});
