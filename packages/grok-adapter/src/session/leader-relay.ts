import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RequestPermissionRequest } from '@agentclientprotocol/sdk';
import { logError, parseJson, permissionAnswer } from 'hcom-grok/adapter';
import * as v from 'valibot';
import { acpFrame, acpPayload, onFrames } from './leader-frames.ts';
import { isOurCommand } from './permission-request.ts';
import { REWINDING } from './screen-reasons.ts';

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

export interface RelayListener {
  connected(): void;
  /** The terminal has asked the leader to rewrite the conversation, or is about to. Call the result once it has its answer. */
  rewriting(what: string): () => void;
}

/** Mail that arrived during one of these would be answered, and then erased. No file of Grok's shows them. */
const REWRITES = new Map([
  ['_x.ai/compact_conversation', 'Grok is compacting the conversation'],
  ['_x.ai/rewind/points', REWINDING],
  ['_x.ai/rewind/execute', REWINDING],
]);
const Message = v.object({ id: v.union([v.string(), v.number()]), method: v.optional(v.string()) });
const messageIn = (frame: Buffer) => parseJson(Message, acpPayload(frame) ?? '');

/**
 * Joins the terminal to the leader. A leader drops allow rules, so it asks about our own commands, and a card
 * that showed for even a moment could take one of the user's keys. Those requests are answered here, and the
 * terminal never sees them. All else passes unchanged.
 */
export class LeaderRelay {
  readonly #leader: string;
  readonly #approves: boolean;
  readonly #listener: RelayListener;
  readonly #terminals = new Set<Socket>();
  #closed = false;

  constructor(leader: string, approves: boolean, listener: RelayListener) {
    this.#leader = leader;
    this.#approves = approves;
    this.#listener = listener;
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
    this.#listener.connected();
    terminal.on('error', logBreak).on('close', () => this.#terminals.delete(terminal));
    // A terminal that is kept waiting for the next leader does not start one of its own.
    for (; !terminal.destroyed; await sleep(20)) {
      const upstream = connect(this.#leader).on('error', logBreak);
      if (!(await once(upstream, 'connect').catch(() => false))) continue;
      if (terminal.destroyed) upstream.destroy();
      terminal.on('close', () => upstream.end());
      upstream.on('close', () => terminal.destroySoon());
      const rewrites = new Map<unknown, () => void>();
      upstream.on('close', () => {
        for (const done of rewrites.values()) done();
      });
      onFrames(terminal, (frame) => {
        const request = frame.includes('x.ai/') ? messageIn(frame) : undefined;
        const what = REWRITES.get(request?.method ?? '');
        if (what) rewrites.set(request?.id, this.#listener.rewriting(what));
        upstream.write(frame);
      });
      onFrames(upstream, (frame) => {
        const answer = rewrites.size > 0 ? messageIn(frame) : undefined;
        if (answer && !answer.method) {
          rewrites.get(answer.id)?.();
          rewrites.delete(answer.id);
        }
        const approval = this.#approves ? approvalFor(frame) : undefined;
        if (approval) upstream.write(approval);
        else terminal.write(frame);
      });
      return;
    }
  }
}
