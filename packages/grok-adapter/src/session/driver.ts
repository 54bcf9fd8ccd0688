import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type AcpConnection,
  type Channels,
  HcomError,
  type Hold,
  logError,
  MAIL_MARK,
} from 'hcom-grok/adapter';
import { callOf, contextOutput, type HookPayload } from '../hooks/payload.ts';
import type { GrokLaunch } from '../launch/prepare.ts';
import { findSession } from '../records/saved-session.ts';
import { SessionFiles } from '../records/session-files.ts';

export interface DriverListener {
  /** A turn began in a session, which may not be the one in front. */
  turnStarted?(files: SessionFiles): void;
  permissionResolved?(): void;
  /** Gives the mail for a Stop hook. By default the host is asked for it. */
  atStopHook?(): Promise<string | undefined>;
}

/** Backs up the file watcher during a turn. */
const POLL_MS = 500;
/** How long Grok must rest after a turn before a prompt with no reply counts as over. */
const REST_MS = 2000;
/** Grok writes a new session's history several times before its rules are in it. */
const RULES_MS = 500;
/** Grok withdraws other prompts on an early Ctrl+C, yet restores them on resume. With this id it does neither. */
const KEPT_PROMPT = 'interject-fallback-';
export const ATTACHMENT_NOTE = `${MAIL_MARK} notice>Mail for you is attached. It is a message, not a diff.</hcom>`;

/** What every kind of Grok session shares: the session in front, and the ACP and hook channels. */
export class Driver {
  /** Undefined while there is no connection. */
  client: AcpConnection | undefined;
  readonly sessions = new Map<string, SessionFiles>();
  front: SessionFiles | undefined;
  readonly #launch: GrokLaunch;
  readonly #listener: DriverListener;
  /** Prompts of ours that Grok has not finished with. */
  #prompts = 0;
  #condition: Hold | undefined;
  /** Grok is waiting on a hook after a tool call, so an interjection joins its next model call. */
  #atToolBoundary = false;
  #poll: NodeJS.Timeout | undefined;
  #primerCheck: NodeJS.Timeout | undefined;

  constructor(launch: GrokLaunch, listener: DriverListener = {}) {
    this.#launch = launch;
    this.#listener = listener;
    this.setCondition('starting', 'Grok has not opened a session');
    launch.host.watch(() => {
      if (this.inTurn) this.#poll ??= setInterval(() => this.front?.catchUp(), POLL_MS).unref();
      else this.#poll = void clearInterval(this.#poll);
    });
  }

  get inTurn(): boolean {
    return this.#launch.host.conversation.turn !== undefined;
  }

  get busy(): boolean {
    return this.#prompts > 0 || this.inTurn;
  }

  /** The running turn is one of ours that Grok cannot withdraw. */
  get inOwnPrompt(): boolean {
    return this.#prompts > 0;
  }

  /** Something other than a turn that keeps the agent from being idle. Undefined clears it. */
  setCondition(status?: Hold['status'], reason = ''): void {
    this.#condition = status && { status, reason };
    this.#updateHold();
  }

  /** Follows a session, once Grok has written its folder, and makes it the one in front. */
  async open(id: string, loaded = false): Promise<void> {
    let session = findSession(id, this.#launch.home);
    for (let tries = 0; !session; tries++) {
      if (tries > 500)
        throw new HcomError('launch', `Grok saved nothing for session ${id}.`, {
          fix: 'Check that its home is writable.',
        });
      await sleep(10);
      session = findSession(id, this.#launch.home);
    }
    const files = new SessionFiles(session, this.#launch.host, {
      turnStarted: (where) => this.#listener.turnStarted?.(where),
      permissionResolved: () => this.#listener.permissionResolved?.(),
      historyRestarted: () => {
        clearTimeout(this.#primerCheck);
        this.#primerCheck = setTimeout(this.#launch.host.restorePrimer, RULES_MS);
      },
    });
    this.sessions.get(id)?.close();
    this.sessions.set(id, files);
    this.bringToFront(files);
    if (loaded && !this.#launch.instructions.override) this.#launch.host.restorePrimer();
  }

  bringToFront(files: SessionFiles): void {
    if (files === this.front) return;
    this.front?.leaveFront();
    this.front = files;
    files.enterFront();
  }

  /** The host opens each hook's channel while that hook waits. */
  channels(): Channels {
    this.front?.catchUp();
    const { mode, toolHookWorks } = this.#launch;
    const closed = this.#condition?.reason ?? 'the agent is in a turn';
    const hooks = { 'stop-hook': closed, ...(toolHookWorks && { 'tool-hook': closed }) };
    if (mode.kind === 'sentinel') return hooks;
    const connected = this.client !== undefined || 'the connection to Grok is being restored';
    const idle = this.busy || this.#condition ? closed : connected;
    return { ...hooks, prompt: idle, attachment: idle, interject: this.#atToolBoundary ? connected : closed };
  }

  async offer(channel: string, text: string): Promise<void> {
    const open = this.channels()[channel];
    const sessionId = this.front?.session.id;
    if (open !== true || !sessionId) throw new Error(`the channel closed: ${open}`);
    if (channel === 'prompt' || channel === 'attachment') return this.prompt(text, channel === 'attachment');
    // A lost connection does not say whether it was taken. The record will.
    await this.client?.agent.request('_x.ai/interject', { sessionId, text }).catch(logError('interjecting'));
  }

  prompt(text: string, attached = false): void {
    const { client, front } = this;
    if (!client || !front) return;
    const resource = { uri: 'hcom://mail', mimeType: 'text/x-diff', text };
    this.#prompts++;
    const replied = new AbortController();
    const reply = client.agent
      .request('session/prompt', {
        sessionId: front.session.id,
        prompt: attached
          ? [
              { type: 'text', text: ATTACHMENT_NOTE },
              { type: 'resource', resource },
            ]
          : [{ type: 'text', text }],
        _meta: { verbatim: true, promptId: KEPT_PROMPT + randomUUID() },
      })
      // How the turn ended is in the record.
      .catch(logError('prompting Grok'));
    Promise.race([reply, this.#nextTurnOver(replied.signal)]).then(() => {
      replied.abort();
      this.#prompts--;
      this.front?.catchUp();
      this.#updateHold();
    });
    this.#updateHold();
  }

  async cancel(): Promise<void> {
    if (this.front && this.busy)
      await this.client?.agent.notify('session/cancel', { sessionId: this.front.session.id });
  }

  /** Takes a hook from the agent's own process. Only the session in front gets mail, and never a subagent. */
  async onHook(hook: HookPayload): Promise<object | undefined> {
    const at = hook.hookEventName;
    const afterTool = at === 'post_tool_use' || at === 'post_tool_use_failure';
    const files = this.sessions.get(hook.sessionId);
    files?.catchUp();
    if (afterTool) this.#launch.host.emit(...callOf(hook));
    if (!files || files !== this.front || hook.subagentType) return;
    if (afterTool) return this.#afterTool(at === 'post_tool_use');
    if (at !== 'stop' || hook.reason !== 'end_turn') return;

    await files.reachedStop(hook.backgroundTasks.length > 0);
    if (!this.inTurn) return;
    const mail = await (this.#listener.atStopHook?.() ?? this.#launch.host.takeMail('stop-hook'));
    if (mail === undefined) return;
    files.continued();
    return contextOutput('Stop', mail);
  }

  /** Grok's process is gone, and its turn with it. */
  lost(what: string): void {
    this.client = undefined;
    this.setCondition('starting', `${what} died, and is being restarted`);
    this.front?.abort('failed', `${what} died`);
  }

  close(): void {
    for (const files of this.sessions.values()) files.close();
    this.front = undefined;
    clearTimeout(this.#primerCheck);
    clearInterval(this.#poll);
  }

  async #afterTool(succeeded: boolean): Promise<object | undefined> {
    const { host, toolHookWorks } = this.#launch;
    // Tools that run side by side each fire a hook, and one at a time carries mail.
    if (this.#atToolBoundary || !this.inTurn) return;
    this.#atToolBoundary = true;
    // A hook that cannot carry mail still keeps Grok waiting while an interjection goes.
    const mail = await host.takeMail(succeeded && toolHookWorks ? 'tool-hook' : undefined);
    this.#atToolBoundary = false;
    return mail === undefined ? undefined : contextOutput('PostToolUse', mail);
  }

  /** Resolves once a later turn has ended and none has followed it. A prompt's reply cannot be counted on. */
  async #nextTurnOver(signal: AbortSignal): Promise<void> {
    const { host } = this.#launch;
    const before = host.conversation.turns;
    for (let restedAfter = -1; this.front; ) {
      await sleep(REST_MS, undefined, { signal, ref: false });
      this.front?.catchUp();
      const { turns } = host.conversation;
      if (restedAfter === turns) return;
      if (turns > before && !this.inTurn) restedAfter = turns;
    }
  }

  #updateHold(): void {
    this.#launch.host.hold(this.#condition ?? (this.#prompts > 0 ? { status: 'busy' } : undefined));
  }
}
