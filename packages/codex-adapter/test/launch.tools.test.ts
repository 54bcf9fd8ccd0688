import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codex } from 'hcom-grok/codex';
import { processesOf } from 'hcom-grok/testing';
import { expect, test } from 'vitest';
import { afterTurn, codexRig, enterUntil } from './codex-rig.ts';

const processes = ({ lab }, pattern) => processesOf(lab).filter(({ command }) => pattern.test(command));

test.each([
  ['its host', /\/host\.js$/],
  ['its app-server', /^\S+\/codex app-server/],
  ['its TUI', /^\S+\/codex --remote/],
])('nothing is left after SIGKILL of %s, in the middle of a command', async (_, victim) => {
  await using r = await codexRig();
  await r.launch(codex(), { name: 'cody', terminal: 'hidden', detached: true });
  r.replies.push({ run: 'sleep 600' });
  await r.lead.send('cody', 'Go.');
  await expect.poll(() => processes(r, /^sleep 600/)).toHaveLength(1);
  process.kill(processes(r, victim)[0].pid, 'SIGKILL');
  await expect.poll(r.member).toMatchObject({ status: 'stopped' });
  // A host that lives on is waiting for this bus's next launch.
  await expect.poll(() => processes(r, /(?<!\/host\.js)$/)).toEqual([]);
});

test('a folder that Codex does not trust is the person’s to trust', async () => {
  await using r = await codexRig();
  const cwd = join(r.lab.home, 'new');
  mkdirSync(cwd);
  await expect(r.launch(codex(), { terminal: 'hidden', cwd })).rejects.toThrow(
    /Trust this folder.*Run `codex`/,
  );
  const headless = await r.launch(codex(), { headless: true, cwd, args: ['-s', 'workspace-write'] });
  await headless.stop();
  expect(r.config()).not.toContain(cwd);
  await expect.poll(() => processesOf(r.lab)).toEqual([]);

  const { terminal } = r.place('terminal');
  const launching = r.launch(codex(), { name: 'cody', terminal, cwd });
  await terminal.shows('Trust and continue');
  const sent = await r.lead.send('cody', 'early');
  await enterUntil(terminal, () => r.config().includes(cwd));
  await launching;
  await sent.delivered();
  expect(await r.step('hcom-grok send @lead -- hi')).toContain('"exit_code":0');
});

test('a launch that wants a login says so', async () => {
  await using r = await codexRig();
  const args = ['-c', 'model_providers.lab.requires_openai_auth=true'];
  await expect(r.launch(codex(), { terminal: 'hidden', args })).rejects.toThrow(/Sign in/);
});

test('a server that dies while starting is reported with its last words', async () => {
  await using r = await codexRig();
  const command = join(r.lab.bin, 'broken');
  writeFileSync(command, '#!/bin/sh\necho "no such subcommand" >&2\nexit 2\n', { mode: 0o755 });
  await expect(r.launch(codex({ command }), { headless: true })).rejects.toThrow(
    'Codex ended while starting its app-server: no such subcommand',
  );
});

test('a rewound conversation is followed, and resumes from where it was rewound to', async () => {
  await using r = await codexRig();
  const { agent, terminal } = await r.open('terminal');
  await r.lead.ask('cody', 'kept');
  await r.lead.ask('cody', 'undone');
  await terminal.shows(({ rows }) => /undone.*Worked for/s.test(rows.join()));
  terminal.press('\x1b');
  await terminal.shows('esc again');
  terminal.press('\x1b');
  await terminal.shows(
    ({ rows }) => /rewind|edit/i.test(rows.slice(-3).join()) && !rows.join().includes('esc again'),
  );
  terminal.press('\r');
  await terminal.shows('Conversation reverted');
  await r.lead.ask('cody', 'later');
  await agent.stop();
  const resumed = await r.reopen('headless');
  const bodies = (await resumed.agent.transcript()).map(({ user }) => user.split('\n')[1]);
  expect(bodies).toEqual(['kept', 'later']);
});

test('quitting the TUI stops the agent, and mail waits for a resume', async () => {
  await using r = await codexRig();
  const { agent, terminal } = await r.open('terminal');
  await r.lead.ask('cody', 'hello');
  await afterTurn(terminal, '/quit');
  expect(await agent.exited()).toMatchObject({ code: 0 });
  expect(await r.delivery(await r.lead.send('cody', 'later'))).toMatchObject({ state: 'pending' });
  await expect.poll(() => processesOf(r.lab)).toEqual([]);
});
