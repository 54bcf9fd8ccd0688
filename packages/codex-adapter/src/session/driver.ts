import { resolve } from 'node:path';
import { type Channels, HcomError, type Launch } from 'hcom-grok/adapter';
import * as v from 'valibot';
import { whyMute } from '../launch/sandbox.ts';
import { type ThreadSetup, threadParams } from '../launch/thread-params.ts';
import type { Link } from '../server/link.ts';
import {
  type Frame,
  Notice,
  Opened,
  type Sandbox,
  ServerConfig,
  type ThreadParams,
  textInput,
} from '../server/protocol.ts';
import type { Question } from '../server/questions.ts';
import { HISTORY, PROMPT } from '../strategies.ts';
import { Thread } from './thread.ts';

const MUTE_NOTE =
  'While your sandbox is as it is now, hcom-grok commands fail in it. Answer a request with your final message, which goes to its sender.';

/** What is the same with a TUI and without: the thread in front, its status, and the ways into it. */
export class Driver {
  /** The person has picked permissions in the TUI, so those of the launch no longer overrule it. */
  personChose = false;
  readonly #launch: Launch;
  readonly #setup: ThreadSetup;
  readonly #questions = new Map<Frame['id'], { reason: string; over: AbortController }>();
  #thread: Thread | undefined;
  #ready = false;
  #open = false;
  #cwd: string;
  #askedAboutAll = false;
  #mute: string | undefined;

  constructor(launch: Launch, cwd: string, setup: ThreadSetup) {
    this.#launch = launch;
    this.#cwd = cwd;
    this.#setup = setup;
    launch.host.hold({ status: 'starting' });
    launch.host.watch(() => this.#report());
  }

  get thread(): Thread | undefined {
    return this.#thread;
  }

  /** Why the agent cannot send mail from its sandbox, and the fix, if it cannot. */
  get mute(): string | undefined {
    return this.#mute;
  }

  /** Completes a request to start, resume or fork a thread. */
  async configure(link: Link, asked: ThreadParams): Promise<ThreadParams> {
    const { threadId } = asked;
    const saved = threadId && !asked.cwd && v.parse(Opened, await link.call('thread/read', { threadId }));
    const cwd = resolve(this.#cwd, asked.cwd ?? (saved ? saved.thread.cwd : '.'));
    const config = v.parse(ServerConfig, await link.call('config/read', { cwd, includeLayers: true }));
    return threadParams(asked, this.#setup, { cwd, config, personChose: this.personChose });
  }

  /** Makes a thread the one that gets the mail. Subagents and side conversations never do. */
  async follow(link: Link, opened: Opened): Promise<void> {
    const { id, path, parentThreadId, status } = opened.thread;
    if (!path || parentThreadId) return;
    const { host, primer } = this.#launch;
    this.#ready = false;
    this.#open = false;
    this.#thread?.close();
    // The server asks again whatever is still open in the thread that comes to the front.
    this.#questions.clear();
    this.#cwd = opened.cwd ?? opened.thread.cwd;
    const onChange = () => this.#report();
    const thread = new Thread({ link, id, rollout: path, primer, host, onChange });
    this.#thread = thread;
    host.setSession({ id, cwd: this.#cwd, transcript: path });
    if (opened.sandbox) this.#permissions(opened.sandbox, opened.approvalPolicy);
    await thread.open(status.type === 'active');
    if (this.#mute) await thread.instruct(MUTE_NOTE);
    if (this.#thread !== thread) return thread.close();
    this.#ready = true;
    this.#report();
  }

  notice(frame: Frame): void {
    const parsed = v.safeParse(Notice, frame.params);
    if (!parsed.success) return;
    const { method = '' } = frame;
    const params = parsed.output;
    if (method === 'serverRequest/resolved') this.settle(params.requestId);
    if (params.threadId !== this.#thread?.id) return;
    if (params.threadSettings) {
      const { sandboxPolicy, approvalPolicy } = params.threadSettings;
      this.#permissions(sandboxPolicy, approvalPolicy);
    }
    this.#thread.notice(method, params);
  }

  /**
   * Only where Codex asks about every command does approval leave a command in its sandbox. Under any other
   * policy a question is about leaving it, and that is never ours to grant.
   */
  preapproves({ routine }: Question): boolean {
    return routine && this.#launch.preapprove && this.#askedAboutAll;
  }

  /** Blocks the agent until the question is settled, which the signal tells. */
  block(id: Frame['id'], reason: string): AbortSignal {
    const over = new AbortController();
    this.#questions.set(id, { reason, over });
    this.#report();
    return over.signal;
  }

  settle(id: Frame['id']): void {
    this.#questions.get(id)?.over.abort();
    this.#questions.delete(id);
    this.#report();
  }

  channels(): Channels {
    const [question] = this.#questions.values();
    const closed = (why: string) => ({ [PROMPT]: why, [HISTORY]: why });
    if (!this.#ready) return closed('Codex is opening a conversation');
    if (question) return closed(question.reason);
    if (this.#thread?.ending) return closed('the turn is ending');
    return { [PROMPT]: this.#thread?.busy ? 'the agent is busy' : true, [HISTORY]: true };
  }

  async offer(channel: string, text: string): Promise<void> {
    if (!this.#thread || !this.#ready)
      throw new HcomError('conflict', 'Codex is opening another conversation.');
    // The person may have begun a turn since the channel was seen open.
    if (channel === PROMPT && !this.#thread.busy) await this.#thread.start([textInput(text)]);
    else await this.#thread.append(text);
  }

  close(): void {
    this.#thread?.close();
    this.#ready = false;
    for (const id of this.#questions.keys()) this.settle(id);
  }

  #permissions(sandbox: Sandbox, approvalPolicy: unknown): void {
    const { host, strategy } = this.#launch;
    const mute = whyMute(sandbox, this.#cwd, this.#launch);
    this.#askedAboutAll = approvalPolicy === 'untrusted' && !mute;
    host.setRoute(strategy.name, mute ?? 'through a private app-server');
    this.#mute = mute;
  }

  #report(): void {
    if (!this.#ready) return;
    const [question] = this.#questions.values();
    const { host } = this.#launch;
    if (question) host.hold({ status: 'blocked', reason: question.reason });
    else host.hold(this.#thread?.working ? { status: 'busy' } : undefined);
    const wasOpen = this.#open;
    this.#open = this.channels()[HISTORY] === true;
    if (this.#open && !wasOpen) host.channelsChanged();
  }
}
