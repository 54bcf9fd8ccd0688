import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RequestPermissionRequest } from '@agentclientprotocol/sdk';
import { logError, parseJson, permissionAnswer } from '@hcom-grok/core';
import * as v from 'valibot';
import { acpFrame, acpPayload, onFrames } from './leader-frames.ts';
import { isOurCommand } from './permission-request.ts';

const PermissionCall = v.object({
  id: v.union([v.string(), v.number()]),
  method: v.literal('session/request_permission'),
  params: v.looseObject({
    toolCall: v.looseObject({}),
    options: v.array(v.looseObject({ optionId: v.string() })),
  }),
});

/** The frame that answers this one, if it asks permission for a pre-approved command. */
function approvalFor(frame: Buffer): Buffer | undefined {
  if (!frame.includes('session/request_permission')) return;
  const call = parseJson(PermissionCall, acpPayload(frame) ?? '');
  const request = call?.params as RequestPermissionRequest | undefined;
  const result = request && isOurCommand(request) ? permissionAnswer(request, true) : undefined;
  if (result?.outcome.outcome !== 'selected') return;
  return acpFrame(JSON.stringify({ jsonrpc: '2.0', id: call?.id, result }));
}

/**
 * Joins the terminal to the leader. A leader drops allow rules, so it asks about our own commands, and a card
 * that showed for even a moment could take one of the user's keys. Those requests are answered here, and the
 * terminal never sees them. All else passes unchanged.
 */
export class LeaderRelay {
  readonly #leader: string;
  readonly #approves: boolean;
  readonly #onTerminal: () => void;
  readonly #terminals = new Set<Socket>();
  #closed = false;

  constructor(leader: string, approves: boolean, onTerminal: () => void) {
    this.#leader = leader;
    this.#approves = approves;
    this.#onTerminal = onTerminal;
  }

  /** The result stops listening, and leaves the connections that were made. */
  async listen(path: string): Promise<() => void> {
    const server = createServer({ pauseOnConnect: true }, (terminal) => this.#carry(terminal));
    await once(server.listen(path), 'listening');
    return () => server.close();
  }

  close(): void {
    this.#closed = true;
    for (const terminal of this.#terminals) terminal.destroy();
  }

  async #carry(terminal: Socket): Promise<void> {
    const logBreak = logError("relaying to Grok's leader");
    if (this.#closed) return void terminal.destroy();
    this.#terminals.add(terminal);
    this.#onTerminal();
    terminal.on('error', logBreak).on('close', () => this.#terminals.delete(terminal));
    // A terminal that is kept waiting for the next leader does not start one of its own.
    for (; !terminal.destroyed; await sleep(20)) {
      const upstream = connect(this.#leader).on('error', logBreak);
      if (!(await once(upstream, 'connect').catch(() => false))) continue;
      if (terminal.destroyed) upstream.destroy();
      terminal.on('close', () => upstream.end());
      upstream.on('close', () => terminal.destroySoon());
      onFrames(terminal, (frame) => upstream.write(frame));
      onFrames(upstream, (frame) => {
        const approval = this.#approves ? approvalFor(frame) : undefined;
        if (approval) upstream.write(approval);
        else terminal.write(frame);
      });
      return;
    }
  }
}
