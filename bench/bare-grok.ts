import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { AcpClient, Pty, startChild } from '@hcom-grok/core';
import { readComposer } from 'hcom-grok/grok';
import { createLab, eventually, installGrok, type Lab, type Script } from 'hcom-grok/testing';

import { NO_REAPER } from './measure.ts';

export async function grokLab(script?: Script): Promise<Lab> {
  const lab = await createLab(script, { window: 10_000_000 });
  await installGrok(lab);
  return lab;
}

export const untilEmpty = (terminal: Pty): Promise<unknown> =>
  terminal.until((screen) => readComposer(screen).kind === 'empty', 30_000);

/** Grok's terminal interface with nothing of ours in it: no hooks, no rules, no bus. */
export async function bareTerminal({ bin, cwd, env }: Lab, args: string[]): Promise<Pty> {
  const terminal = new Pty(join(bin, 'grok'), args, {
    cwd,
    env,
    user: undefined,
    reaper: NO_REAPER,
  });
  await untilEmpty(terminal);
  return terminal;
}

/** Grok's floor: a leader, a terminal on it, and a client that does nothing but prompt. */
export async function bareAttached(
  lab: Lab,
  args: string[] = [],
): Promise<{ prompt(text: string): Promise<unknown> } & AsyncDisposable> {
  const program = join(lab.bin, 'grok');
  const socket = join(lab.home, 'leader.sock');
  const sessionId = randomUUID();
  const options = { cwd: lab.cwd, env: lab.env, reaper: NO_REAPER };
  const onLeader = ['--leader', '--leader-socket', socket];
  const leader = startChild(
    program,
    ['agent', 'leader', '--relay-on-demand', '--no-auto-update', '--leader-socket', socket],
    options,
  );
  await eventually('the leader listens', () => existsSync(socket));
  const terminal = await bareTerminal(lab, [...onLeader, '--session-id', sessionId, ...args]);
  const client = await AcpClient.start(program, ['agent', ...onLeader, 'stdio'], options);
  const prompt = (text: string) =>
    client.agent.request('session/prompt', {
      sessionId,
      prompt: [{ type: 'text', text }],
      _meta: { verbatim: true },
    });
  await eventually('the session is open', () => prompt('Hello.').catch(() => false));
  return {
    prompt,
    async [Symbol.asyncDispose]() {
      await Promise.all([client.stop(), terminal.stop()]);
      await leader.stop();
    },
  };
}
