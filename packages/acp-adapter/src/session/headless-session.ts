import { resolve } from 'node:path';
import { setImmediate as drained } from 'node:timers/promises';
import type * as acp from '@agentclientprotocol/sdk';
import {
  AcpClient,
  type Channels,
  CommandGuard,
  describeAcpError,
  type Exchange,
  type Exit,
  findProgram,
  type Launch,
  logError,
  messageOf,
  permissionAnswer,
  type Session,
  type Usage,
} from '@hcom-grok/core';
import * as v from 'valibot';
import { DEFAULT_ENV, type Dialect, dialectOf } from '../dialects.ts';
import { Conversation } from '../records/conversation.ts';
import {
  type Call,
  commandOf,
  editedPaths,
  hasEnded,
  isOwnCommand,
  nameOf,
  permissionRequestOf,
  toolUseOf,
  updated,
} from '../records/tool-calls.ts';
import { VERBATIM } from '../strategies.ts';
import type { AcpAgentOptions } from '../tool.ts';
import { appendExchange } from '../transcript/exchange-log.ts';
import { withLogin } from './login.ts';
import { type Answer, outcomeOf, usageOf } from './turn-end.ts';

interface Turn {
  user: string;
  at: number;
  interrupt: AbortController;
  /** The tool calls that are in the log. */
  logged: Set<string>;
}

const CANCELLED: acp.RequestPermissionResponse = { outcome: { outcome: 'cancelled' } };
const AgentsOwnError = v.object({ code: v.number() });
const SUMMARY_LENGTH = 200;

/** One ACP agent, given one prompt at a time: a second prompt would cancel the first in some agents. */
export class HeadlessSession implements Session {
  readonly exited: Promise<Exit>;
  readonly #client: AcpClient;
  readonly #launch: Launch;
  readonly #dialect: Dialect;
  readonly #conversation: Conversation;
  readonly #guard: CommandGuard;
  #turn: Turn | undefined;
  #busy = false;
  #usage: Usage | undefined;
  #ending: Promise<void> | undefined;
  #failure: Exit | undefined;

  private constructor(client: AcpClient, launch: Launch) {
    this.#client = client;
    this.#launch = launch;
    this.#dialect = dialectOf(client.info.agentInfo?.name);
    this.#conversation = new Conversation(client, this.#dialect, launch);
    this.#guard = new CommandGuard(() => client.pid, launch.host.reaper);
    this.exited = client.exited.then(async (exit) => {
      await this.stop();
      return this.#failure ?? exit;
    });
  }

  static async start(
    { command, args = [], authMethod }: AcpAgentOptions,
    launch: Launch,
  ): Promise<HeadlessSession> {
    const { cwd, host, signal } = launch;
    const env = { ...DEFAULT_ENV, ...launch.env };
    const fix = 'Install it, or give its path as the command, and its arguments apart from it.';
    const program = findProgram(command.includes('/') ? resolve(cwd, command) : command, env, fix);
    let session: HeadlessSession | undefined;
    const client = await AcpClient.start(program, args, {
      cwd,
      env,
      signal,
      reaper: host.reaper,
      onUpdate(notification) {
        if (session) session.#hear(notification);
      },
      onPermission: async (request, withdrawn) => (session ? session.#permit(request, withdrawn) : CANCELLED),
    });
    try {
      session = new HeadlessSession(client, launch);
      const conversation = session.#conversation;
      await withLogin(client, authMethod, signal, () => conversation.open());
    } catch (error) {
      await (session ?? client).stop();
      throw error;
    }
    const reason = 'it is headless, so mail goes in as a prompt between its turns';
    host.observe({
      type: 'route',
      route: launch.strategy.name === 'auto' ? 'prompt' : launch.strategy.name,
      reason,
    });
    host.observe({ type: 'status', status: 'idle' });
    return session;
  }

  channels(): Channels {
    const prompt =
      this.#busy || this.#ending ? 'the agent is in a turn, and takes mail when that ends' : true;
    return this.#dialect.verbatim ? { prompt, [VERBATIM]: prompt } : { prompt };
  }

  async offer(_channel: string, text: string): Promise<void> {
    const { prompt } = this.channels();
    if (prompt !== true) throw new Error(prompt);
    this.#run(text).catch((error) => {
      this.#failure = this.#ending ? undefined : { code: 1, reason: messageOf(error) };
      return this.stop();
    });
  }

  async interrupt(): Promise<void> {
    if (!this.#turn) return;
    const cancel = this.#client.agent.notify('session/cancel', { sessionId: this.#conversation.id });
    this.#turn.interrupt.abort();
    await cancel;
  }

  stop(): Promise<void> {
    this.#ending ??= (async () => {
      this.#conversation.receipts.end(false);
      this.#endTurn({ outcome: 'unfinished' });
      await this.#client.stop();
      await this.#guard.end();
    })();
    return this.#ending;
  }

  async #run(user: string): Promise<void> {
    const { host } = this.#launch;
    const { receipts } = this.#conversation;
    const turn = { user, at: Date.now(), interrupt: new AbortController(), logged: new Set<string>() };
    const text = this.#conversation.withPrimer(user);
    this.#turn = turn;
    this.#busy = true;
    receipts.begin(text);
    const answering = this.#prompt(text);
    host.observe({ type: 'status', status: 'busy' });
    const answer = await answering;
    if (!answer || this.#ending) return this.stop();

    const interrupted = turn.interrupt.signal.aborted;
    const speech = receipts.end(outcomeOf(answer, interrupted).outcome === 'done');
    const ending = outcomeOf(answer, interrupted, speech.error);
    const usage = usageOf(answer, this.#usage);
    if (this.#dialect.totalsUsage) this.#usage = usageOf(answer) ?? this.#usage;
    this.#endTurn(ending);
    host.observe({ type: 'finished', ...ending, text: speech.text });
    host.observe({ type: 'turn', ...ending, usage });
    if (receipts.inDoubt) {
      await this.#conversation.check();
      this.#usage = undefined;
    }
    this.#busy = false;
    host.observe({ type: 'status', status: 'idle' });
  }

  /** Undefined if the connection was lost. */
  async #prompt(text: string): Promise<Answer | undefined> {
    const answer = await this.#client.agent
      .request('session/prompt', { sessionId: this.#conversation.id, prompt: [{ type: 'text', text }] })
      .catch((error): Answer | undefined =>
        v.is(AgentsOwnError, error) ? { stopReason: 'error', error: describeAcpError(error) } : undefined,
      );
    // The SDK can settle a request before it has handed over the updates that came ahead of the response.
    await drained();
    return answer;
  }

  #endTurn(ending: Pick<Exchange, 'outcome' | 'error'>): void {
    if (!this.#turn) return;
    const { user, at, interrupt } = this.#turn;
    const { receipts, transcript } = this.#conversation;
    const tools = [...receipts.calls.values()].map(toolUseOf);
    this.#turn = undefined;
    // Permission requests end with their turn.
    interrupt.abort();
    if (ending.outcome !== 'unfinished') this.#guard.follow(false);
    try {
      appendExchange(transcript, {
        user,
        mail: true,
        assistant: receipts.said.join('\n\n'),
        tools,
        ...ending,
        at,
      });
    } catch (error) {
      // A full disk must not cost the turn its receipt or its reply.
      logError('saving a transcript')(error);
    }
  }

  #hear(notification: acp.SessionNotification): void {
    const { update } = notification;
    if (!this.#conversation.hears(notification) || !this.#turn) return;
    if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update')
      this.#hearCall(update, this.#turn);
    // A live echo of the prompt proves nothing.
    else if (update.sessionUpdate !== 'user_message_chunk') this.#conversation.receipts.read(update);
  }

  #hearCall(update: Call, { logged }: Turn): void {
    const { host, cwd } = this.#launch;
    const { receipts } = this.#conversation;
    if (hasEnded(receipts.calls.get(update.toolCallId))) return;
    const call = receipts.readCall(update);
    const command = commandOf(call, this.#dialect);
    // A pending call may not have its input yet.
    if (!logged.has(call.toolCallId) && (command !== undefined || (call.status ?? 'pending') !== 'pending')) {
      logged.add(call.toolCallId);
      const summary = permissionRequestOf(call, this.#dialect).title.slice(0, SUMMARY_LENGTH);
      host.observe({ type: 'tool', name: nameOf(call), summary });
    }
    for (const path of editedPaths(call, cwd)) host.observe({ type: 'edit', path });
    this.#guard.follow(
      [...receipts.calls.values()].some((each) => each.kind === 'execute' && !hasEnded(each)),
    );
  }

  async #permit(
    request: acp.RequestPermissionRequest,
    withdrawn: AbortSignal,
  ): Promise<acp.RequestPermissionResponse> {
    const { host, preapprove } = this.#launch;
    const signal = this.#turn ? AbortSignal.any([withdrawn, this.#turn.interrupt.signal]) : withdrawn;
    const call = updated(
      this.#conversation.receipts.calls.get(request.toolCall.toolCallId),
      request.toolCall,
    );
    const allowed =
      !signal.aborted &&
      ((preapprove && isOwnCommand(call, this.#dialect)) ||
        (await host.permit(permissionRequestOf(call, this.#dialect), signal)));
    return signal.aborted ? CANCELLED : permissionAnswer(request, allowed);
  }
}
