import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { deferred } from '@hcom-grok/core';
import { describe, expect, test } from 'vitest';
import { afterTurn, codexRig, escalated, MODES } from './codex-rig.ts';

describe.each(MODES)('%s', (mode) => {
  test('a body that names a skill attaches nothing', async () => {
    await using r = await codexRig();
    const { agent } = await r.open(mode);
    const body = 'Try $skill-creator on it.';
    const sent = await r.lead.send('cody', body);
    await sent.delivered();
    expect(r.model.copies('cody', body)).toBe(1);
    expect(r.model.heard('cody')).not.toContain('<name>skill-creator</name>');
    expect(await r.delivery(sent)).toMatchObject({ route: 'history', attempts: 1 });
    await agent.idle();
    expect((await r.lead.ask('cody', 'And $HOME?')).text).toBe('Done.');
  });

  test('mail joins a turn without throwing away the model call under way', async () => {
    await using r = await codexRig();
    const { agent } = await r.open(mode);
    const gate = deferred();
    r.replies.push(() => gate.promise);
    await r.lead.send('cody', 'first');
    await r.model.received('first');
    const sent = await r.lead.send('cody', 'second');
    await expect.poll(() => r.delivery(sent)).toMatchObject({ state: 'offered', route: 'history' });
    gate.resolve({ run: 'sleep 0.3; echo kept-$((6*7))' });
    await sent.delivered();
    await agent.idle();
    expect(r.model.copies('cody', 'kept-42')).toBe(1);
    expect(r.model.copies('cody', '\nsecond\n')).toBe(1);
  });

  test('mail that an interrupt drops is offered again', async () => {
    await using r = await codexRig();
    const { agent, terminal } = await r.open(mode, { limits: { interruptMs: 200 } });
    r.replies.push(() => new Promise(() => {}));
    await r.lead.send('cody', 'first');
    await r.model.received('first');
    const sent = await r.lead.send('cody', 'second');
    await expect.poll(() => r.delivery(sent)).toMatchObject({ state: 'offered' });
    if (terminal) {
      await terminal.shows('to interrupt');
      terminal.press('\x1b');
    } else await agent.interrupt();
    await sent.delivered();
    expect(r.model.copies('cody', '\nfirst\n')).toBe(1);
    expect(r.model.copies('cody', '\nsecond\n')).toBe(1);
    expect((await r.delivery(sent)).attempts).toBe(2);
  });

  test('an interrupt that comes as the turn is being started ends it', async () => {
    await using r = await codexRig({ script: () => new Promise(() => {}) });
    const { agent } = await r.open(mode);
    const events = r.bus.events({ types: ['offered', 'turn'] });
    const offered = events.next();
    await Promise.all([r.lead.send('cody', 'first'), offered.then(() => agent.interrupt())]);
    expect((await events.next()).value).toMatchObject({ type: 'turn', outcome: 'interrupted' });
    await events.return();
  });

  test('the parts of a long message survive the shell', async () => {
    await using r = await codexRig({
      script: ({ fresh }) => {
        const run = fresh.match(/hcom-grok read \d+(?: --part \d+)?/)?.[0];
        return run && { run };
      },
    });
    await r.open(mode, { strategy: 'retrieval' });
    const lines = Array.from({ length: 1500 }, (_, n) => `line ${n} 日本語 of the body`);
    await (await r.lead.send('cody', lines.join('\n'))).delivered();
    const heard = new Set(r.model.heard('cody').split('\n'));
    expect(lines.filter((line) => !heard.has(line))).toEqual([]);
  });

  test('tools, edits and turns reach the log and the transcript', async () => {
    await using r = await codexRig();
    const { agent } = await r.open(mode);
    const patch = (body) => ({ run: `apply_patch <<'EOF'\n*** Begin Patch\n${body}\n*** End Patch\nEOF` });
    r.replies.push(patch('*** Add File: a.txt\n+old'), patch('*** Update File: a.txt\n@@\n-old\n+new'));
    await r.step('exit 3');
    const path = join(r.lab.cwd, 'a.txt');
    expect(readFileSync(path, 'utf8')).toBe('new\n');
    const inputTokens = r.model.requests.reduce((sum, { tokens }) => sum + tokens, 0);
    const events = [];
    for await (const event of r.bus.events({ types: ['tool', 'edit', 'turn'], after: 0 })) {
      events.push(event);
      if (event.type === 'turn') break;
    }
    expect(events).toMatchObject([
      { type: 'tool' },
      { type: 'edit', path },
      { type: 'tool' },
      { type: 'edit', path },
      { type: 'tool', name: 'exec_command', summary: 'exit 3' },
      { type: 'turn', outcome: 'done', usage: { inputTokens, outputTokens: 40 } },
    ]);
    expect(await agent.transcript()).toMatchObject([
      {
        mail: true,
        assistant: 'Done.',
        outcome: 'done',
        tools: [
          { isError: false },
          { isError: false, edits: [{ path, oldText: 'old\n', newText: 'new\n' }] },
          { isError: true },
        ],
      },
    ]);
  });

  test('a fork learns its new name, and its transcript begins with its parent’s', async () => {
    await using r = await codexRig();
    const { agent } = await r.open(mode);
    await r.lead.ask('cody', 'before');
    const fork = await agent.fork({ name: 'twin', ...r.place(mode) });
    await r.lead.ask('cody', 'parent only');
    await r.lead.ask('twin', 'after');
    expect((await r.model.received('\nafter\n')).agent).toBe('twin');
    expect((await fork.transcript()).map(({ user }) => user.split('\n')[1])).toEqual(['before', 'after']);
  });

  test('an agent that never had a turn resumes, with one primer', async () => {
    await using r = await codexRig();
    const { agent } = await r.open(mode);
    const { sessionId } = await r.member();
    await agent.stop();
    const sent = await r.lead.send('cody', 'waiting');
    await r.reopen(mode);
    await sent.delivered();
    expect((await r.member()).sessionId).toBe(sessionId);
    expect(r.model.copies('cody', 'Your name on the hcom-grok bus')).toBe(1);
  });

  test('a prompt on the command line runs once', async () => {
    await using r = await codexRig();
    const { agent } = await r.open(mode, { args: ['-m', 'other', 'opening words'] });
    await r.model.received('opening words');
    await agent.idle();
    await agent.stop();
    await r.reopen(mode);
    await r.lead.ask('cody', 'again');
    expect(r.model.copies('cody', 'opening words')).toBe(1);
  });
});

test('mail follows /new, /resume and /fork, and stays out of a side conversation', async () => {
  await using r = await codexRig();
  const { terminal } = await r.open('terminal');
  const session = async () => (await r.member()).sessionId;
  const first = await session();
  await r.lead.ask('cody', 'in-first');

  await afterTurn(terminal, '/new');
  await expect.poll(session).not.toBe(first);
  await r.lead.ask('cody', 'in-second');
  await terminal.shows('in-second');
  expect(r.model.heard('cody')).not.toContain('in-first');

  await afterTurn(terminal, `/resume ${first}`);
  await expect.poll(session).toBe(first);
  await r.lead.ask('cody', 'back-again');
  await terminal.shows('back-again');
  expect(r.model.heard('cody')).toContain('in-first');
  expect(r.model.heard('cody')).not.toContain('in-second');

  await afterTurn(terminal, '/fork');
  await expect.poll(session).not.toBe(first);
  const forked = await session();
  await terminal.shows('Fork created');
  await terminal.submit('/side by the way');
  await r.model.received('by the way');
  await r.lead.ask('cody', 'to-main');
  expect(r.model.heard('cody')).not.toContain('by the way');
  expect(await session()).toBe(forked);
});

test('an approval dialog is left to the person, and mail waits for it', async () => {
  await using r = await codexRig();
  const { terminal } = await r.open('terminal');
  r.replies.push(escalated('echo ran-$((6*7))'));
  // Until the person has typed something, Codex drops a key that comes as a dialog opens.
  await terminal.submit('first');
  await terminal.shows('Yes, proceed');
  await expect
    .poll(r.member)
    .toMatchObject({ status: 'blocked', reason: expect.stringContaining('echo ran-') });
  const sent = await r.lead.send('cody', 'second');
  await expect.poll(async () => (await r.delivery(sent)).reason).toContain('wants permission');
  expect(r.model.requests).toHaveLength(1);
  terminal.press('y');
  await sent.delivered();
  expect(r.model.heard('cody')).toContain('ran-42');
});
