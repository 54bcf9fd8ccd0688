import { Pty } from '@hcom-grok/core';
import { openBus } from 'hcom-grok';
import { claude as claudeTool } from 'hcom-grok/claude';
import { createLab, eventually, installClaude } from 'hcom-grok/testing';
import { postToInbox } from '../packages/claude-adapter/src/session/inbox.ts';
import { readPresence } from '../packages/claude-adapter/src/session/presence.ts';
import { alternate, NO_REAPER, type Result, timeToModel } from './measure.ts';

/** With the warm-ups, this stays within the burst that Claude's inbox takes. */
const ROUNDS = 24;
/** Claude draws and writes for a while after a turn, which must not run into the other side's sample. */
const REST_MS = 400;

/** From `send` to the model's request for an idle TUI, against a bare write to the socket of one with no hooks. */
export async function claude(): Promise<Result[]> {
  await using lab = await createLab();
  await installClaude(lab);
  await using bus = await openBus({ env: lab.env });
  const lead = await bus.join('lead');
  await using agent = await bus.launch(claudeTool(), { name: 'luna', cwd: lab.cwd, terminal: 'hidden' });
  const { cwd, env } = lab;
  const bare = new Pty('claude', [], {
    cwd,
    env,
    user: undefined,
    reaper: NO_REAPER,
  });
  try {
    const idleSocket = () =>
      eventually('the bare Claude is idle', () => {
        const presence = readPresence(bare.pid, env);
        return presence?.status === 'idle' ? presence.messagingSocketPath : undefined;
      });
    const socket = await idleSocket();
    const sides = {
      ours: (round: number) => timeToModel(lab, `Our round ${round}.`, (text) => lead.send('luna', text)),
      baseline: (round: number) =>
        timeToModel(lab, `Bare round ${round}.`, (text) => postToInbox(socket, text)),
    };
    const ready = () => Promise.all([agent.idle(), idleSocket()]);
    return [
      await alternate('Claude Code, send to model request, idle TUI', sides, {
        rounds: ROUNDS,
        restMs: REST_MS,
        ready,
      }),
    ];
  } finally {
    await bare.stop();
  }
}
