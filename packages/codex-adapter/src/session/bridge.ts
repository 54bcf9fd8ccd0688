import { logError, messageOf, parseJson } from 'hcom-grok/adapter';
import * as v from 'valibot';
import type { WebSocket } from 'ws';
import type { Link } from '../server/link.ts';
import { Frame, Opened, ThreadParams } from '../server/protocol.ts';
import { readQuestion } from '../server/questions.ts';
import type { Driver } from './driver.ts';

const OPENS = ['thread/start', 'thread/resume', 'thread/fork'];
const PERMISSION_FIELDS = ['approvalPolicy', 'approvalsReviewer', 'sandboxPolicy', 'permissions'];
const Params = v.fallback(v.record(v.string(), v.unknown()), {});

/**
 * Carries one connection between the TUI and the app-server. Only here does it show which thread the TUI has
 * in front, and only here can each thread get the user's restrictions. All else passes unchanged.
 */
export class Bridge {
  readonly #tui: WebSocket;
  readonly #link: Link;
  readonly #driver: Driver;
  /** The TUI's requests whose answer names the thread that it will show. */
  readonly #switches = new Set<Frame['id']>();
  /** Tools that the TUI is running for the model. A thread that one of them opens stays in the background. */
  readonly #toolCalls = new Set<unknown>();
  #toTui = Promise.resolve();

  constructor(tui: WebSocket, link: Link, driver: Driver) {
    this.#tui = tui;
    this.#link = link;
    this.#driver = driver;
    tui.on('message', (data) => this.#fromTui(String(data))).on('close', () => link.close());
    link.onFrame = (frame, text) => this.#fromServer(frame, text);
    void link.closed.then(() => tui.terminate());
  }

  #fromTui(text: string): void {
    const frame = parseJson(Frame, text) ?? {};
    const { id, method = '' } = frame;
    const params = v.parse(Params, frame.params);
    // The TUI's helpers, such as the one for titles, have no tools and need nothing of ours.
    if (OPENS.includes(method) && !(method === 'thread/start' && params.ephemeral))
      return void this.#open(frame);
    const elsewhere =
      method === 'turn/start' && params.turnTrigger === 'user' && params.threadId !== this.#driver.thread?.id;
    if (elsewhere) return void this.#promptElsewhere(params.threadId, text);
    this.#link.send(text);
    if (!method) this.#toolCalls.delete(id);
    if (method === 'thread/settings/update' && PERMISSION_FIELDS.some((field) => params[field]))
      this.#driver.personChose = true;
    if (params.threadId !== this.#driver.thread?.id) return;
    if (method === 'thread/revert') this.#switches.add(id);
  }

  async #open(frame: Frame): Promise<void> {
    const inFront = this.#toolCalls.size === 0;
    try {
      const params = await this.#driver.configure(this.#link, v.parse(ThreadParams, frame.params));
      if (inFront) this.#switches.add(frame.id);
      this.#link.send({ ...frame, params });
    } catch (error) {
      this.#forward(failure(frame, error));
    }
  }

  /** The TUI can go back to a thread that it kept open without a word, so the person's prompt shows where they are. */
  async #promptElsewhere(threadId: unknown, text: string): Promise<void> {
    // A thread that cannot be read fails the prompt too, and the TUI shows that.
    await this.#link
      .call('thread/read', { threadId })
      .then((thread) => this.#follow(thread))
      .catch(logError('following a Codex thread'));
    this.#link.send(text);
  }

  #fromServer(frame: Frame, text: string): void {
    const { id, method, result } = frame;
    if (method === undefined) {
      // The TUI waits, so that its first prompt comes after the primer.
      const following = this.#switches.delete(id) && result !== undefined && this.#follow(result);
      this.#forward(following ? following.then(() => text).catch((error) => failure(frame, error)) : text);
      return;
    }
    const question = id === undefined ? undefined : readQuestion(frame);
    if (question && this.#driver.preapproves(question)) {
      this.#link.send({ id, result: question.answer(true) });
      return;
    }
    this.#forward(text);
    if (method === 'serverRequest/resolved') this.#toolCalls.delete(v.parse(Params, frame.params).requestId);
    if (question) this.#driver.block(id, `wants permission: ${question.request.title}`);
    else if (method === 'item/tool/requestUserInput')
      this.#driver.block(id, 'it has a question for the user');
    else if (method === 'item/tool/call') this.#toolCalls.add(id);
    else if (id === undefined) this.#driver.notice(frame);
  }

  async #follow(result: unknown): Promise<void> {
    await this.#driver.follow(this.#link, v.parse(Opened, result));
    const { mute, thread } = this.#driver;
    const params = { threadId: thread?.id, message: `hcom-grok: ${mute}` };
    if (mute) this.#forward(JSON.stringify({ method: 'warning', params }));
  }

  #forward(text: string | Promise<string>): void {
    this.#toTui = this.#toTui.then(async () => this.#tui.send(await text));
  }
}

const failure = ({ id }: Frame, error: unknown) =>
  JSON.stringify({ id, error: { code: -32603, message: messageOf(error) } });
