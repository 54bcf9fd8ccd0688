import { resolve } from 'node:path';
import type * as acp from '@agentclientprotocol/sdk';
import {
  AcpClient,
  type Channels,
  CommandGuard,
  describeAcpError,
  type Entry,
  type Exit,
  findProgram,
  type Launch,
  logError,
  MAIL_MARK,
  messageOf,
  permissionAnswer,
  type Session,
  type TurnEnd,
  toExchanges,
  type Usage,
} from 'hcom-grok/adapter';
import * as v from 'valibot';
import { DEFAULT_ENV, type Dialect, dialectOf } from '../dialects.ts';
import type { AcpAgentOptions } from '../options.ts';
import { UpdateDecoder } from '../records/decoder.ts';
import { hasEnded, isOwnCommand, permissionRequestOf, updated } from '../records/tool-calls.ts';
import { VERBATIM } from '../strategies.ts';
import { appendExchange } from '../transcript/exchange-log.ts';
import { AgentSession, PROMPT_ROW } from './agent-session.ts';
import { withLogin } from './login.ts';
import { type Answer, outcomeOf, usageOf } from './turn-end.ts';

/** The prompt that the agent is working on. */
interface Prompt {
  decoder: UpdateDecoder;
  /** Its entries so far, for the transcript. */
  entries: Entry[];
  interrupt: AbortController;
}

const CANCELLED: acp.RequestPermissionResponse = { outcome: { outcome: 'cancelled' } };
const AgentsOwnError = v.object({ code: v.number() });

/** One ACP agent, given one prompt at a time: a second prompt would cancel the first in some agents. */
export class HeadlessSession implements Session {
  readonly exited: Promise<Exit>;
  readonly #client: AcpClient;
  readonly #launch: Launch;
  readonly #dialect: Dialect;
  readonly #session: AgentSession;
  readonly #guard: CommandGuard;
  #prompt: Prompt | undefined;
  #busy = false;
  #usage: Usage | undefined;
  #ending: Promise<void> | undefined;
  #failure: Exit | undefined;

  private constructor(client: AcpClient, launch: Launch) {
    this.#client = client;
    this.#launch = launch;
    this.#dialect = dialectOf(client.info.agentInfo?.name);
    this.#session = new AgentSession(client, this.#dialect, launch);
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
      const agentSession = session.#session;
      await withLogin(client, authMethod, signal, () => agentSession.open());
    } catch (error) {
      await (session ?? client).stop();
      throw error;
    }
    const reason = 'it is headless, so mail goes in as a prompt between its turns';
    host.setRoute(launch.strategy.name === 'auto' ? 'prompt' : launch.strategy.name, reason);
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
    if (!this.#prompt) return;
    const cancel = this.#client.agent.notify('session/cancel', { sessionId: this.#session.id });
    this.#prompt.interrupt.abort();
    await cancel;
  }

  stop(): Promise<void> {
    this.#ending ??= (async () => {
      this.#closePrompt(this.#prompt?.decoder.end(false).text);
      await this.#client.stop();
      await this.#guard.end();
    })();
    return this.#ending;
  }

  async #run(shown: string): Promise<void> {
    const { host } = this.#launch;
    const prompt = {
      decoder: new UpdateDecoder(this.#dialect),
      entries: [],
      interrupt: new AbortController(),
    };
    const text = this.#session.withPrimer(shown);
    this.#prompt = prompt;
    this.#busy = true;
    const answering = this.#request(text);
    host.hold({ status: 'busy' });
    this.#emit(
      { type: 'turn-start' },
      { type: 'input', text, shown, source: 'program', row: PROMPT_ROW, at: Date.now() },
    );
    const answer = await answering;
    if (!answer || this.#ending) return this.stop();

    const interrupted = prompt.interrupt.signal.aborted;
    const speech = prompt.decoder.end(outcomeOf(answer, interrupted).outcome === 'done');
    const usage = usageOf(answer, this.#usage);
    if (this.#dialect.totalsUsage) this.#usage = usageOf(answer) ?? this.#usage;
    this.#emit(...speech.entries);
    if (usage) host.emit({ type: 'usage', usage });
    const end: TurnEnd = { type: 'turn-end', ...outcomeOf(answer, interrupted, speech.error) };
    this.#closePrompt(speech.entries.length > 0 ? '' : speech.text, end);
    host.emit(end);
    if (host.conversation.unanswered.some((input) => input.text.includes(MAIL_MARK))) {
      await this.#session.check();
      this.#usage = undefined;
    } else await this.#session.makeRoom();
    this.#busy = false;
    host.hold(undefined);
  }

  /** Undefined if the connection was lost. */
  #request(text: string): Promise<Answer | undefined> {
    return this.#session
      .prompt(text)
      .catch((error): Answer | undefined =>
        v.is(AgentsOwnError, error) ? { stopReason: 'error', error: describeAcpError(error) } : undefined,
      );
  }

  #emit(...entries: Entry[]): void {
    this.#prompt?.entries.push(...entries);
    this.#launch.host.emit(...entries);
  }

  /** Saves the turn. Words that broke off are no receipt, but they belong in the transcript. */
  #closePrompt(brokenOff = '', end?: TurnEnd): void {
    if (!this.#prompt) return;
    const { entries, interrupt } = this.#prompt;
    this.#prompt = undefined;
    // Permission requests end with their turn.
    interrupt.abort();
    entries.push({ type: 'output', text: brokenOff, final: false });
    if (end) {
      entries.push(end);
      this.#guard.follow(false);
    }
    try {
      for (const { number, ...exchange } of toExchanges(entries))
        appendExchange(this.#session.transcript, exchange);
    } catch (error) {
      // A full disk must not cost the turn its receipt or its reply.
      logError('saving a transcript')(error);
    }
  }

  #hear(notification: acp.SessionNotification): void {
    const { update } = notification;
    // A live echo of the prompt proves nothing.
    if (!this.#session.hears(notification) || !this.#prompt || update.sessionUpdate === 'user_message_chunk')
      return;
    const { decoder } = this.#prompt;
    this.#emit(...decoder.read(update));
    if (update.sessionUpdate.startsWith('tool_call'))
      this.#guard.follow(
        [...decoder.calls.values()].some((call) => call.kind === 'execute' && !hasEnded(call)),
      );
  }

  async #permit(
    request: acp.RequestPermissionRequest,
    withdrawn: AbortSignal,
  ): Promise<acp.RequestPermissionResponse> {
    const { host, preapprove } = this.#launch;
    const signal = this.#prompt ? AbortSignal.any([withdrawn, this.#prompt.interrupt.signal]) : withdrawn;
    const call = updated(this.#prompt?.decoder.calls.get(request.toolCall.toolCallId), request.toolCall);
    const allowed =
      !signal.aborted &&
      ((preapprove && isOwnCommand(call, this.#dialect)) ||
        (await host.permit(permissionRequestOf(call, this.#dialect), signal)));
    return signal.aborted ? CANCELLED : permissionAnswer(request, allowed);
  }
}
