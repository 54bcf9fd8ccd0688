import { memoryTool } from 'hcom-grok/testing';
import { test } from 'vitest';
import { HOSTILE, json, jsonLines, OBEYED, refused, rig, withLuna } from './support.ts';

test.concurrent('list shows members, tokens and waiting mail; kill ends a group', async ({ expect }) => {
  await using r = await withLuna({ tag: 'team' });
  await r.launch(r.tool, { name: 'nova', tag: 'team' });
  for (const name of ['luna', 'nova'])
    r.tool.agent(name).launch.host.emit({ type: 'usage', usage: { inputTokens: 1200, outputTokens: 30 } });
  await expect
    .poll(async () => (await r.cli(['list'])).stdout)
    .toContain('3 members, 2.4k tokens in, 60 out');
  await refused(r.cli(['kill', 'team', 'nvoa']), 1, /Did you mean "nova"/);
  expect(await json(r.cli(['kill', '@team', '--json']))).toEqual(['luna', 'nova']);
  await r.lead.send('luna', 'for later');
  expect((await r.cli(['list'])).stdout).toContain('Mail waits for luna (1).');
  expect(await json(r.cli(['list', '--json']))).toMatchObject([{ name: 'lead' }]);
  expect((await json(r.cli(['list', '--all', '--json'])))[1]).toMatchObject({
    name: 'luna',
    tool: 'memory',
    status: 'stopped',
    sessionId: expect.any(String),
    pending: 1,
  });
});

test.concurrent('approve, deny and interrupt reach an agent in another process', async ({ expect }) => {
  await using r = await withLuna({ respond: () => new Promise(() => {}) });
  for (const [verb, allowed, said] of [
    ['approve', true, 'Approved: rm a␛'],
    ['deny', false, 'Denied: rm a␛'],
  ]) {
    const answer = r.luna.launch.host.permit({ title: `rm ${HOSTILE}` });
    expect((await r.cli([verb, 'luna'])).stdout).toContain(said);
    expect(await answer).toBe(allowed);
  }
  r.luna.prompt('work for ever');
  await r.cli(['interrupt', 'luna']);
  await expect.poll(() => r.bus.recent(1, { types: ['turn'] })).toMatchObject([{ outcome: 'interrupted' }]);
});

test.concurrent('retry releases parked mail', async ({ expect }) => {
  await using r = await rig({ config: { max_hops: 1 } });
  const tool = memoryTool();
  await r.launch(tool, { name: 'luna' });
  await r.launch(tool, { name: 'nova' });
  const as = (name) => ({ env: { ...tool.agent(name).launch.env, HCOM_GROK_MAX_HOPS: '1' } });
  await (await r.lead.send('luna', 'start')).delivered();
  await r.cli(['send', '@nova', '--wait', '--reply-to', '1', '--', 'ping'], as('luna'));
  await refused(
    r.cli(['send', '@luna', '--wait', '--reply-to', '2', '--', 'pong'], as('nova')),
    1,
    /parked.*retry luna/,
  );
  expect(await json(r.cli(['retry', 'luna', '--json']))).toEqual([3]);
  await expect.poll(() => tool.agent('luna').heard).toContain('pong');
});

test.concurrent('term and transcript print what the host gives, made harmless', async ({ expect }) => {
  await using r = await rig();
  const memory = memoryTool();
  const edits = [{ path: 'a.ts', oldText: 'old\n', newText: 'new\n' }];
  const tools = [{ name: 'edit', input: { n: 1 }, result: HOSTILE, isError: true, edits }];
  const ranges = [];
  const tool = {
    ...memory,
    async start(launch) {
      const session = await memory.start(launch);
      launch.host.setSession({ id: 'one', transcript: import.meta.filename });
      return Object.assign(session, { screen: async () => `> ${HOSTILE}\n\n` });
    },
    async readTranscript(_file, range) {
      ranges.push(range);
      return [{ number: 2, user: 'fix it', mail: true, assistant: HOSTILE, tools, outcome: 'done' }];
    },
  };
  await r.launch(tool, { name: 'luna' });
  const printed = async (line) => {
    const { stdout } = await r.cli(line.split(' '));
    expect(stdout).not.toMatch(OBEYED);
    return stdout;
  };
  expect(await printed('term luna')).toMatch(/^> a␛.*\n$/);
  expect(await printed('transcript luna --last')).toContain(
    '[2]\nmail\n  │ fix it\ntools: edit (failed)\nassistant',
  );
  expect(await printed('transcript luna 2-5 --detailed')).toContain(
    'edit a.ts\n  │ - old\n  │ + new\nresult',
  );
  expect(JSON.parse(await printed('transcript luna 2- --json'))).toMatchObject([
    { assistant: HOSTILE, tools },
  ]);
  expect(ranges).toEqual([{ last: 1 }, { from: 2, to: 5 }, { from: 2 }]);
  await refused(r.cli(['transcript', 'luna', '5-2']), 2, /N-M/);
  await refused(r.cli(['transcript', 'gone.jsonl']), 1, /no file at gone.jsonl/);
  await refused(r.cli(['transcript', import.meta.filename]), 1, /holds no conversation/);
});

test.concurrent('events filters the log, resumes from a position, and follows', async ({ expect }) => {
  await using r = await rig();
  for (const text of ['one', 'two', 'three']) await r.lead.send('user', text);
  const messages = ['events', '--type', 'Message', '--json'];
  const texts = (stdout) => jsonLines(stdout).map(({ text }) => text);
  const [two] = jsonLines((await r.cli([...messages, '--last', '2'])).stdout);
  expect(texts((await r.cli([...messages, '--after', `${two.id}`])).stdout)).toEqual(['three']);
  await refused(r.cli(['events', '--status', 'asleep']), 2, /Unknown status/);
  await refused(r.cli(['events', '--agent', 'laed']), 1, /Did you mean "lead"/);

  const follower = r.start([...messages, '--follow', '--last', '1']);
  let seen = '';
  follower.stdout.on('data', (chunk) => {
    seen += chunk;
  });
  try {
    await expect.poll(() => texts(seen)).toEqual(['three']);
    await r.lead.send('user', 'four');
    await expect.poll(() => texts(seen)).toEqual(['three', 'four']);
  } finally {
    follower.kill();
  }
});

test.concurrent('events --wait gives a status whether it comes before the wait or during it', async ({
  expect,
}) => {
  await using r = await withLuna();
  const wait = (status, limit) =>
    r.cli(['events', '--agent', 'luna', '--status', status, '--json', '--wait', limit]);
  expect(await json(wait('idle', '30'))).toMatchObject({ member: 'luna', status: 'idle' });
  const blocked = wait('blocked,stopped', '30');
  await refused(wait('blocked', '0.2'), 124, /No matching event/);
  r.luna.block('a dialog');
  expect(await json(blocked)).toMatchObject({ status: 'blocked', reason: 'a dialog' });
});

test.concurrent('an agent subscribes, and gets the hit as mail', async ({ expect }) => {
  await using r = await withLuna();
  await r.launch(r.tool, { name: 'nova' });
  await r.inside('events sub --agent nova --status blocked,stopped --once'.split(' '));
  await r.inside('events sub --type edit'.split(' '));
  expect((await r.inside(['events', 'subs'])).stdout).toMatch(
    /1 +nova +status +blocked,stopped +yes\n2 +any +edit/,
  );
  await r.inside(['events', 'unsub', '2']);
  r.tool.agent('nova').block('a dialog');
  await expect.poll(() => r.luna.heard).toContain('nova is blocked');
  expect(await json(r.inside(['events', 'subs', '--json']))).toEqual([]);
});
