import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { afterTurn, codexRig, enterUntil, escalated, MODES } from './codex-rig.ts';

const SEND = "hcom-grok send @lead -- 'from inside'";
const READ_ONLY = 'Read-only file system';

async function firstMail({ lead }) {
  for await (const message of lead.inbox()) return message;
}

async function expectLockedDown(r) {
  expect(await r.step('touch here')).toContain(READ_ONLY);
  expect(await r.step(escalated('touch here'))).toMatch(/approval policy is Never/i);
  expect(existsSync(join(r.lab.cwd, 'here'))).toBe(false);
}

describe.each(MODES)('%s', (mode) => {
  test('the default sandbox gains the bus, keeps the user’s roots, and gains nothing else', async () => {
    await using r = await codexRig();
    for (const name of ['own', 'added']) mkdirSync(join(r.lab.home, name));
    const before = r.config();
    const { agent } = await r.open(mode, {
      args: [
        ...['-c', `sandbox_workspace_write.writable_roots=["${r.lab.home}/own"]`],
        ...['-c', 'developer_instructions=Be brief.', '--add-dir', '../home/added'],
      ],
    });
    await r.step(`${SEND}; touch ~/own/x ~/added/x ~/x ~/.grok/x ~/.codex/x`);
    expect(await firstMail(r)).toMatchObject({ from: 'cody', text: 'from inside' });
    const written = ['own', 'added', '.', '.grok', '.codex'].filter((name) =>
      existsSync(join(r.lab.home, name, 'x')),
    );
    expect(written).toEqual(['own', 'added']);
    expect(r.model.copies('cody', 'Be brief.')).toBe(1);
    await agent.stop();
    // The TUI keeps notes of its own there.
    expect(r.config().replace(/\n\[tui.*/s, '')).toBe(before);
    expect(existsSync(join(r.lab.env.CODEX_HOME, 'packages'))).toBe(false);
  });

  test('without pre-approval, the sandbox keeps the agent from the bus', async () => {
    await using r = await codexRig({ config: { auto_approve: false } });
    await r.open(mode);
    expect((await r.member()).routeReason).toContain('--add-dir');
    expect(await r.step(SEND)).toContain('"exit_code":1');
  });

  test.each([
    ['flags', ['-s', 'read-only', '-a', 'never']],
    ['-c', ['-c', 'default_permissions=":read-only"', '-c', 'approval_policy=never']],
    ['a profile', ['-p', 'tight']],
  ])('restrictions from %s hold from the launch, and when added to a resume', async (_, args) => {
    await using r = await codexRig();
    writeFileSync(
      join(r.lab.env.CODEX_HOME, 'tight.config.toml'),
      '\ufeffsandbox_mode = "read-only"\r\napproval_policy = "never"\r\n',
    );
    const launched = await r.open(mode, { args });
    expect((await r.member()).routeReason).toMatch(/read-only.*--sandbox workspace-write/);
    await expectLockedDown(r);
    await launched.agent.stop();

    const loose = await r.open(mode);
    expect(await r.step('touch allowed')).toContain('"exit_code":0');
    await loose.agent.stop();
    const { terminal } = await r.reopen(mode, { args });
    await expectLockedDown(r);
    if (!terminal) return;

    const { sessionId } = await r.member();
    await afterTurn(terminal, '/new');
    await expect.poll(async () => (await r.member()).sessionId).not.toBe(sessionId);
    r.replies.push(escalated('touch here'));
    await terminal.type('typed by hand');
    await enterUntil(terminal, () => r.model.heard('cody').includes('typed by hand'));
    await expect.poll(() => r.model.heard('cody').includes('approval policy is Never')).toBe(true);
    await expect.poll(r.member).toMatchObject({ status: 'idle' });
    await expectLockedDown(r);
  });

  test('the rest of a profile holds too, below the project’s config', async () => {
    await using r = await codexRig();
    writeFileSync(
      join(r.lab.env.CODEX_HOME, 'p.config.toml'),
      '[features]\nview_image = false\n[shell_environment_policy]\ninherit = "core"\nset = { A = "profile", B = "profile" }\n',
    );
    mkdirSync(join(r.lab.cwd, '.codex'));
    writeFileSync(join(r.lab.cwd, '.codex/config.toml'), '[shell_environment_policy.set]\nB = "project"\n');
    await r.open(mode, { args: ['--profile', 'p'], env: { C: 'leaked' } });
    expect(await r.step(`echo "<$A $B $C>"; ${SEND}`)).toContain('<profile project >');
    expect(r.model.requests.at(-1).tools).not.toContain('view_image');
    expect((await firstMail(r)).from).toBe('cody');
  });

  test('where Codex asks about every command, only ours go unasked', async () => {
    await using r = await codexRig();
    await r.open(mode, { args: ['-c', `projects={"${r.lab.cwd}"={trust_level="untrusted"}}`] });
    expect(await r.step(SEND)).toContain('"exit_code":0');
    r.replies.push({ run: `${SEND}; touch here` });
    await r.lead.send('cody', 'Go.');
    await expect.poll(r.member).toMatchObject({ status: 'blocked' });
  });

  test('a bad setting fails the launch with Codex’s own words', async () => {
    await using r = await codexRig();
    await expect(r.open(mode, { args: ['-s', 'read-onyl'] })).rejects.toThrow(/read-onyl/);
  });
});

test('a sandbox that cannot send is told to the person and to the model', async () => {
  await using r = await codexRig();
  const { terminal } = await r.open('terminal', { args: ['-s', 'read-only'] });
  await terminal.shows('f2 to view');
  terminal.press('\x1bOQ');
  await terminal.shows('cannot send mail from its sandbox');
  expect((await r.lead.ask('cody', 'Well?')).text).toBe('Done.');
  expect(r.model.heard('cody')).toContain('Answer a request with your final message');
});

test('a headless agent gets nothing unasked, not even our own command outside the sandbox', async () => {
  await using r = await codexRig();
  const { agent } = await r.open('headless');
  for (const [cmd, answer, result] of [
    [SEND, 'deny', 'rejected by user'],
    ['touch ~/x && echo wrote-$((6*7))', 'approve', 'wrote-42'],
  ]) {
    const stepped = r.step(escalated(cmd));
    await expect.poll(r.member).toMatchObject({ status: 'blocked', reason: `wants permission: run ${cmd}` });
    await agent[answer]();
    expect(await stepped).toContain(result);
  }
});

test('an interrupt withdraws a headless agent’s permission request', async () => {
  await using r = await codexRig();
  const { agent } = await r.open('headless');
  r.replies.push(escalated('touch ~/x'));
  await r.lead.send('cody', 'Go.');
  await expect.poll(r.member).toMatchObject({ status: 'blocked' });
  await agent.interrupt();
  await agent.idle();
  await expect(agent.approve()).rejects.toThrow(/no permission request/);
});

test('permissions that the person picks in the TUI outlast /new', async () => {
  await using r = await codexRig();
  const { terminal } = await r.open('terminal', { args: ['-s', 'workspace-write'] });
  const { sessionId } = await r.member();
  await terminal.submit('/permissions');
  await terminal.shows('4. Read Only');
  terminal.press('4');
  await expect.poll(async () => (await r.member()).routeReason).toContain('read-only');
  await terminal.submit('/new');
  await expect.poll(async () => (await r.member()).sessionId).not.toBe(sessionId);
  expect(await r.step('touch here')).toContain(READ_ONLY);
});
