import { mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { claude } from 'hcom-grok/claude';
import { installClaude, mailIn, obedient, TestTerminal } from 'hcom-grok/testing';
import { describe, expect, test } from 'vitest';
import { hideHome, openShell, put, spoilShells, which } from '../../../test/support/machine.ts';
import { CLI, rig } from '../../../test/support/rig.ts';
import { claudeRig, cues, PLACES } from './support.ts';

const pong = () => cues({ ping: { run: 'hcom-grok send @lead -- pong' } });
const placed = (place) => (place === 'headless' ? { headless: true } : { terminal: new TestTerminal() });

async function expectPong({ lead }) {
  const answer = await lead.ask('luna', 'ping', { signal: AbortSignal.timeout(40_000) });
  expect(answer).toMatchObject({ from: 'luna', text: 'pong', automatic: false });
}

describe.concurrent('Claude Code on a real machine', () => {
  test.each(PLACES)('in %s, it runs and resumes behind a wrapper that chooses its home', async (place) => {
    const install = (lab) => installClaude(lab).then(() => hideHome(lab, 'claude', 'CLAUDE_CONFIG_DIR'));
    await using r = await rig({ install, script: obedient(pong()) });
    const agent = await r.launch(claude(), { name: 'luna', ...placed(place) });
    await expectPong(r);
    await agent.idle();
    await agent.stop();
    await r.bus.resume('luna', placed(place));
    await (await r.lead.send('luna', 'again')).delivered();
    expect(mailIn(r.model.heard('luna')).map(({ body }) => body)).toEqual(['ping', 'again']);
  });

  test.each(['bash', 'zsh', 'fish'].filter(which))(
    'it reaches its own bus whatever the start-up files of %s do',
    async (shell) => {
      await using r = await claudeRig(pong());
      spoilShells(r.lab);
      await r.open({ env: { SHELL: which(shell) } }, 'headless');
      await expectPong(r);
    },
  );

  test('mail flows after the temp folders are cleaned', async () => {
    await using r = await claudeRig(pong());
    await r.open();
    for (const folder of [r.lab.env.TMPDIR, r.lab.env.XDG_RUNTIME_DIR])
      for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
    await expectPong(r);
  });

  test.for(
    [
      ['bash', '--norc'],
      ['zsh', '-f'],
    ].filter(([shell]) => which(shell)),
  )('Ctrl+Z gives %s back, and fg returns to Claude', async (command, { expect }) => {
    await using r = await claudeRig();
    await using shell = openShell(r.lab, command);
    const { terminal } = shell;
    await shell.run(`node ${CLI} claude --name luna`);
    await expect
      .poll(() => r.bus.members())
      .toContainEqual(expect.objectContaining({ name: 'luna', status: 'idle' }));
    await terminal.type('a draft');
    terminal.press('\x1a');
    await shell.run('echo $((6 * 7))th');
    await terminal.shows('42th');
    const sent = await r.lead.send('luna', 'while suspended');
    await shell.run('fg');
    await sent.delivered();
    await terminal.type(' goes on');
    terminal.press('\r');
    await r.model.received('a draft goes on');
  });

  test('a hidden terminal names a dialog that only a person may answer', async () => {
    await using r = await claudeRig();
    put(join(r.lab.cwd, '.mcp.json'), '{"mcpServers":{"x":{"command":"true"}}}');
    await expect(r.open({ terminal: 'hidden', signal: AbortSignal.timeout(30_000) })).rejects.toMatchObject({
      code: 'launch',
      problem: expect.stringMatching(/MCP server/),
      fix: expect.stringContaining('Run `claude`'),
    });
  });

  test.each(PLACES)('in %s, it resumes and forks in the folder that it is given', async (place) => {
    await using r = await claudeRig(({ fresh }) => (fresh.includes('where') ? { run: 'pwd' } : undefined));
    const [before, after, third] = ['before', 'after', 'third'].map((name) => join(r.lab.cwd, name));
    for (const folder of [before, third]) mkdirSync(folder);
    const agent = await r.open({ cwd: before }, place);
    await r.deliver('hello');
    await agent.idle();
    await agent.stop();
    renameSync(before, after);
    const isIn = async (name, folder) => {
      await (await r.lead.send(name, 'where')).delivered();
      await (await r.bus.agent(name)).idle();
      expect(r.model.requests.at(-1)).toMatchObject({ agent: name, fresh: expect.stringContaining(folder) });
      r.model.requests.length = 0;
    };
    const resumed = await r.bus.resume('luna', { ...placed(place), cwd: after });
    await isIn('luna', after);
    await resumed.fork({ name: 'nova', ...placed(place), cwd: third });
    await isIn('nova', third);
    await resumed.stop();
    await r.bus.resume('luna', placed(place));
    await isIn('luna', after);
    await r.deliver('last');
    expect(r.bodies()).toEqual(['hello', 'where', 'where', 'last']);
  });
});
