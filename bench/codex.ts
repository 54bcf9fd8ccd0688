import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Pty, Pulse, startChild } from '@hcom-grok/core';
import { openBus } from 'hcom-grok';
import { codex as codexTool } from 'hcom-grok/codex';
import { createLab, eventually, installCodex, type Lab } from 'hcom-grok/testing';
import { WebSocket } from 'ws';
import { Link } from '../packages/codex-adapter/src/server/link.ts';
import { textInput } from '../packages/codex-adapter/src/server/protocol.ts';
import { alternate, NO_REAPER, type Result, timeToModel } from './measure.ts';

const ROUNDS = 70;
/** Lets a TUI finish drawing one turn before the next is timed. */
const QUIET_MS = 250;

interface Side {
  send(text: string): Promise<unknown>;
  idle(): Promise<unknown>;
}

/** From the SDK's `send` to the model's request, against a bare `turn/start`. Each side has an idle TUI. */
export async function codex(): Promise<Result[]> {
  await using lab = await createLab();
  await installCodex(lab);
  await using bus = await openBus({ env: lab.env });
  const lead = await bus.join('lead');
  const agent = await bus.launch(codexTool(), { name: 'cody', cwd: lab.cwd, terminal: 'hidden' });
  await using bare = await bareCodex(lab);
  const sides = {
    ours: (round: number) => timeToModel(lab, `Our round ${round}.`, (text) => lead.send('cody', text)),
    baseline: (round: number) => timeToModel(lab, `Bare round ${round}.`, bare.send),
  };
  const ready = () => Promise.all([agent.idle(), bare.idle()]);
  return [
    await alternate('Codex, send to model request, idle TUI', sides, {
      rounds: ROUNDS,
      restMs: QUIET_MS,
      ready,
    }),
  ];
}

/** An app-server, a TUI that is attached straight to it, and a second client that starts turns. */
async function bareCodex(lab: Lab): Promise<Side & AsyncDisposable> {
  const program = join(lab.bin, 'codex');
  const socket = join(lab.home, 'bare.sock');
  const options = { cwd: lab.cwd, env: lab.env, reaper: NO_REAPER };
  const server = startChild(program, ['app-server', '--listen', `unix://${socket}`], options);
  let tui: Pty | undefined;
  const stop = async () => {
    await tui?.stop();
    await server.stop();
  };
  try {
    await eventually('the app-server listens', () => existsSync(socket));
    const client = new WebSocket(`ws+unix://${socket}`, { perMessageDeflate: false });
    const link = new Link(client);
    await once(client, 'open');
    const changed = new Pulse();
    let threadId: string | undefined;
    let idle = true;
    link.onFrame = ({ method, params }) => {
      const seen = params as { thread: { id: string }; threadId: string; status: { type: string } };
      if (method === 'thread/started') threadId ??= seen.thread.id;
      if (method === 'thread/status/changed' && seen.threadId === threadId)
        idle = seen.status.type === 'idle';
      changed.fire();
    };
    await link.call('initialize', { clientInfo: { name: 'bench', version: '1' } });
    link.send({ method: 'initialized' });
    tui = new Pty(program, ['--remote', `unix://${socket}`], { ...options, user: undefined });
    await eventually('the TUI has a thread', () => threadId);
    return {
      send(text) {
        idle = false;
        return link.call('turn/start', { threadId, input: [textInput(text)] });
      },
      idle: () => changed.until(() => idle, { signal: AbortSignal.timeout(30_000) }),
      [Symbol.asyncDispose]: stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
