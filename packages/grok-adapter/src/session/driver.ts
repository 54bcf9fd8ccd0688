import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type AcpConnection, type Channels, HcomError, logError, MAIL_MARK } from '@hcom-grok/core';
import { activityOf, contextOutput, type HookPayload } from '../hooks/payload.ts';
import type { GrokLaunch } from '../launch/prepare.ts';
import { Conversation } from '../records/conversation.ts';
import { findSession } from '../records/saved-session.ts';
import { Priming } from './priming.ts';

export interface DriverListener {
  /** A turn began in a conversation, which may not be the one in front. */
  turnStarted?(conversation: Conversation): void;
  changed?(): void;
}

/** Grok withdraws other prompts on an early Ctrl+C, yet restores them on resume. With this id it does neither. */
const KEPT_PROMPT = 'interject-fallback-';
export const ATTACHMENT_NOTE = `${MAIL_MARK} notice>Mail for you is attached. It is a message, not a diff.</hcom>`;

/** What every kind of Grok session shares: the conversation in front, its status, and the ACP and hook channels. */
export class Driver {
  /** Undefined while there is no connection. */
  client: AcpConnection | undefined;
  readonly conversations = new Map<string, Conversation>();
  front: Conversation | undefined;
  readonly #launch: GrokLaunch;
  readonly #listener: DriverListener;
  readonly #priming: Priming;
  /** Prompts of ours that Grok has not finished with. */
  #prompts = 0;
  #condition: { status: 'starting' | 'blocked'; reason: string } | undefined = {
    status: 'starting',
    reason: 'Grok has not opened a session',
  };
  /** The hook that Grok is waiting on, and what it will print. */
  #pause: { at: HookPayload['hookEventName']; output?: object } | undefined;
  #reported = '';

  constructor(launch: GrokLaunch, listener: DriverListener = {}) {
    this.#launch = launch;
    this.#listener = listener;
    this.#priming = new Priming(launch);
  }

  get busy(): boolean {
    return this.#prompts > 0 || this.front?.running === true;
  }

  /** The running turn is one of ours that Grok cannot withdraw. */
  get inOwnPrompt(): boolean {
    return this.#prompts > 0;
  }

  /** Something other than a turn that keeps the agent from being idle. Undefined clears it. */
  setCondition(status?: 'starting' | 'blocked', reason = ''): void {
    this.#condition = status && { status, reason };
    this.#reportStatus();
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
    const conversation: Conversation = new Conversation(session, {
      observe: (observation) => {
        if (conversation !== this.front) return;
        if (observation.type === 'rereading') this.#priming.rereading();
        if (observation.type === 'input') this.#priming.sawInput(observation.text);
        this.#launch.host.observe(observation);
      },
      turnStarted: () => this.#listener.turnStarted?.(conversation),
      changed: () => {
        this.#reportStatus();
        this.#listener.changed?.();
      },
    });
    this.conversations.get(id)?.close();
    this.conversations.set(id, conversation);
    this.bringToFront(conversation);
    if (loaded && !this.#launch.instructions.override) queueMicrotask(() => this.#priming.check());
  }

  bringToFront(conversation: Conversation): void {
    if (conversation === this.front) return;
    const { host } = this.#launch;
    const { id, cwd, transcript } = conversation.session;
    this.front?.catchUp();

    this.front = conversation;
    host.observe({ type: 'session', id, cwd, transcript });
    // This may be called while the conversation reads its files.
    queueMicrotask(() => {
      conversation.replay();
      this.#reportStatus();
    });
  }

  channels(): Channels {
    this.front?.catchUp();
    const { mode, toolHookWorks } = this.#launch;
    const at = this.#pause?.output ? undefined : this.#pause?.at;
    const closed = this.#condition?.reason ?? 'the agent is in a turn';
    const hooks = {
      'stop-hook': at === 'stop' || closed,
      ...(toolHookWorks && { 'tool-hook': at === 'post_tool_use' || closed }),
    };
    if (mode.kind === 'sentinel') return hooks;
    const connected = this.client !== undefined || 'the connection to Grok is being restored';
    const idle = this.busy || this.#condition ? closed : connected;
    return {
      ...hooks,
      prompt: idle,
      attachment: idle,
      interject: at?.startsWith('post_tool_use') ? connected : closed,
    };
  }

  async offer(channel: string, text: string): Promise<void> {
    const open = this.channels()[channel];
    const sessionId = this.front?.session.id;
    if (open !== true || !sessionId) throw new Error(`the channel closed: ${open}`);
    if (channel === 'prompt' || channel === 'attachment') return this.prompt(text, channel === 'attachment');
    if (channel === 'interject') {
      // A lost connection does not say whether it was taken. The record will.
      await this.client?.agent
        .request('_x.ai/interject', { sessionId, text })
        .catch(logError('interjecting'));
    } else if (this.#pause) {
      this.#pause.output = contextOutput(channel === 'stop-hook' ? 'Stop' : 'PostToolUse', text);
      if (channel === 'stop-hook') this.front?.continued();
    }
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
    Promise.race([reply, front.nextTurnOver(replied.signal)]).then(() => {
      replied.abort();
      this.#prompts--;
      front.catchUp();
      this.#reportStatus();
    });
    this.#reportStatus();
  }

  async cancel(): Promise<void> {
    if (this.front && this.busy)
      await this.client?.agent.notify('session/cancel', { sessionId: this.front.session.id });
  }

  /** Takes a hook from the agent's own process. Only the session in front gets mail, and never a subagent. */
  async onHook(hook: HookPayload): Promise<object | undefined> {
    const { host } = this.#launch;
    const at = hook.hookEventName;
    const afterTool = at === 'post_tool_use' || at === 'post_tool_use_failure';
    if (afterTool) for (const activity of activityOf(hook)) host.observe(activity);
    const conversation = this.conversations.get(hook.sessionId);
    conversation?.catchUp();
    if (!conversation || conversation !== this.front || hook.subagentType) return;
    if (at === 'stop' && hook.reason === 'end_turn')
      await conversation.stopped(hook.lastAssistantMessage ?? '', hook.backgroundTasks.length > 0);
    else if (!afterTool) return;
    // Tools that run side by side each fire a hook, and one at a time carries mail.
    if (this.#pause || !conversation.running) return;

    const pause: { at: typeof at; output?: object } = { at };
    this.#pause = pause;
    await host.deliver();
    this.#pause = undefined;
    return pause.output;
  }

  /** Grok's process is gone, and its turns with it. */
  lost(what: string): void {
    this.client = undefined;
    for (const conversation of this.conversations.values()) conversation.abort('failed', `${what} died`);
    this.setCondition('starting', `${what} died, and is being restarted`);
  }

  close(): void {
    this.#priming.close();
    for (const conversation of this.conversations.values()) conversation.close();
  }

  #reportStatus(): void {
    const state = this.#condition ?? {
      status: this.busy ? ('busy' as const) : ('idle' as const),
      reason: undefined,
    };
    const key = `${state.status} ${state.reason}`;
    if (key !== this.#reported) this.#launch.host.observe({ type: 'status', ...state });
    this.#reported = key;
  }
}
