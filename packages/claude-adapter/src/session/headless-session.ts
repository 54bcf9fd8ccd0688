import { randomUUID } from 'node:crypto';
import {
  abortable,
  type Channels,
  type Child,
  deferred,
  type Exit,
  HcomError,
  type HookCall,
  type Launch,
  onLines,
  type PendingEnd,
  type Scratch,
  type Session,
  startChild,
  summarizeCall,
  type TurnEnd,
} from 'hcom-grok/adapter';
import { HookHandler, NO_HOOK } from '../hooks/hook-handler.ts';
import { obstacleError } from '../launch/obstacles.ts';
import type { Setup } from '../launch/prepare.ts';
import { isTrusted } from '../launch/trust.ts';
import { TranscriptFollower } from '../records/transcript-follower.ts';
import {
  decodeMessage,
  endingOf,
  isLoggedOut,
  permissionAnswer,
  STREAM_ARGS,
  type StreamMessage,
  unsupported,
  userMessage,
} from './stream.ts';

const POLL_MS = 20;
/** How long the transcript may lag behind the stream. */
const LAG_MS = 2000;
const HELLO = 'initialize';

/** Claude with no terminal, on its stream of JSON lines. Receipts still come from the transcript. */
export class HeadlessSession implements Session {
  readonly exited: Promise<Exit>;
  readonly #launch: Launch;
  readonly #setup: Setup;
  readonly #child: Child;
  readonly #hooks: HookHandler;
  readonly #transcript: TranscriptFollower;
  readonly #greeted = deferred<unknown>();
  readonly #entered = deferred();
  readonly #permissions = new Map<string, AbortController>();
  /** The rows in the transcript since the agent was last idle. */
  readonly #written = new Set<string | undefined>();
  /** The last row that the stream has shown. */
  #lastRow: string | undefined;
  /** The stream has begun a turn, and not ended it. */
  #running = false;
  /** The turns that the stream has ended, and whose rows may still be on their way. */
  #endings: PendingEnd[] = [];
  #poll: NodeJS.Timeout | undefined;

  constructor(launch: Launch, setup: Setup, scratch: Scratch) {
    const { host, cwd } = launch;
    // With no terminal Claude skips its question, and would run whatever hooks the folder holds.
    if (!isTrusted(cwd, setup.insideEnv)) throw obstacleError('trust', cwd);
    this.#launch = launch;
    this.#setup = setup;
    this.#transcript = new TranscriptFollower(host, setup.env, ({ uuid }) => this.#written.add(uuid));
    this.#hooks = new HookHandler(launch, {
      takesMail: () => {
        this.#refresh();
        return true;
      },
      entered: (place) => {
        this.#transcript.enter(place);
        this.#entered.resolve();
      },
    });
    const args = [...STREAM_ARGS, ...setup.flags];
    this.#child = startChild(setup.program, args, { cwd, env: setup.env, reaper: host.reaper });
    const { stdout } = this.#child.process;
    onLines(stdout, (line) => {
      const message = decodeMessage(line);
      if (message) this.#receive(message);
    });
    this.exited = this.#child.exited.then(async (exit) => {
      stdout.destroy();
      clearInterval(this.#poll);
      for (const request of this.#permissions.values()) request.abort();
      this.#transcript.read();
      await scratch.remove();
      return exit;
    });
  }

  answer(call: HookCall): Promise<object | undefined> {
    return this.#hooks.answer(call);
  }

  async ready(): Promise<void> {
    const { host, cwd, signal } = this.#launch;
    const ended = this.exited.then((exit) => {
      const reason = exit.reason || `exit code ${exit.code}`;
      throw new HcomError('launch', `claude ended before it was ready: ${reason}`, { cause: exit });
    });
    const phase = <T>(reason: string, work: Promise<T>) => {
      host.hold({ status: 'starting', reason });
      return abortable(Promise.race([work, ended]), signal);
    };
    this.#control(HELLO);
    if (isLoggedOut(await phase('it has not answered the handshake', this.#greeted.promise)))
      throw obstacleError('login', cwd);
    await phase('its hooks have not reported yet', this.#entered.promise);
    host.setRoute('prompt', `it is headless${this.#setup.warning}`);
    const { prompt } = this.#setup;
    if (prompt.length > 0) this.#prompt(prompt.join(' '), false);
    else host.hold(undefined);
  }

  channels(): Channels {
    return { prompt: this.#poll ? 'it is busy' : true, hook: NO_HOOK };
  }

  async offer(_channel: string, text: string): Promise<void> {
    this.#prompt(text, true);
  }

  async interrupt(): Promise<void> {
    if (this.#running) this.#control('interrupt');
  }

  async stop(): Promise<void> {
    await this.#child.stop();
    await this.exited;
  }

  #receive(message: StreamMessage): void {
    switch (message.type) {
      case 'system':
        this.#begin();
        break;
      case 'result':
        this.#end(endingOf(message));
        break;
      case 'control_request':
        void this.#permit(message);
        break;
      case 'control_cancel_request':
        this.#permissions.get(message.request_id)?.abort();
        break;
      case 'control_response':
        if (message.response.request_id === HELLO) this.#greeted.resolve(message.response.response);
        break;
      default:
        this.#lastRow = message.uuid;
    }
  }

  async #permit({
    request_id: id,
    request,
  }: Extract<StreamMessage, { type: 'control_request' }>): Promise<void> {
    const { subtype, tool_name: tool, input } = request;
    if (subtype !== 'can_use_tool') return this.#write(unsupported(id));
    const cancel = new AbortController();
    this.#permissions.set(id, cancel);
    const title = `${tool} ${summarizeCall(input)}`.trimEnd();
    const allowed = await this.#launch.host.permit({ title, tool, input }, cancel.signal);
    this.#permissions.delete(id);
    if (!cancel.signal.aborted) this.#write(permissionAnswer(id, allowed, input));
  }

  #prompt(text: string, verbatim: boolean): void {
    this.#write(userMessage(text, verbatim));
    this.#begin();
  }

  #begin(): void {
    this.#running = true;
    this.#poll ??= setInterval(() => this.#refresh(), POLL_MS);
    this.#launch.host.hold({ status: 'busy' });
  }

  /** A headless transcript marks no end of a turn. It is over once the file has the stream's last row. */
  #end(ending: TurnEnd): void {
    const lastRow = this.#lastRow;
    const caughtUp = () => this.#written.has(lastRow);
    this.#running = false;
    this.#endings.push(this.#launch.host.expectTurnEnd({ ms: LAG_MS, ending: () => ending, caughtUp }));
    this.#refresh();
  }

  #refresh(): void {
    this.#transcript.read();
    this.#endings = this.#endings.filter(({ waiting }) => waiting);
    if (this.#running || this.#endings.length > 0 || !this.#poll) return;
    clearInterval(this.#poll);
    this.#poll = undefined;
    this.#written.clear();
    this.#launch.host.hold(undefined);
  }

  #control(subtype: string): void {
    const request_id = subtype === HELLO ? HELLO : randomUUID();
    this.#write({ type: 'control_request', request_id, request: { subtype } });
  }

  #write(message: object): void {
    this.#child.process.stdin.write(`${JSON.stringify(message)}\n`);
  }
}
