// One running agent: a `codex app-server` that speaks JSON-RPC on its standard streams, with one thread in it.
import { type FSWatcher, watch } from 'node:fs';
import { resolve } from 'node:path';
import {
  type Args,
  abortable,
  type Channels,
  type Child,
  type Deferred,
  deferred,
  flagValue,
  flagValues,
  HcomError,
  isFile,
  type Launch,
  logError,
  notice,
  onLines,
  Pulse,
  parseJson,
  type RecordFollower,
  type Session,
  SHELL_STARTUP_VARIABLES,
  startChild,
  within,
} from 'hcom-grok/adapter';
import * as v from 'valibot';
import { decode, scanInherited } from './rollout.ts';

/** The one way in. It adds text to the conversation as it is, where a prompt could attach a skill for `$name`. */
export const CHANNEL = 'history';

const START_MS = 30_000;
const RECORD_LAG_MS = 1000;
const HELLO = { clientInfo: { name: 'mini-codex', version: '1' }, capabilities: { experimentalApi: true } };
const APPROVALS = ['item/commandExecution/requestApproval', 'item/fileChange/requestApproval'];
/** Commands run in a login shell, which may reset PATH. These let them find `hcom-grok` and speak as the agent. */
const SHELL_VARIABLES = ['PATH', 'HCOM_GROK_AGENT', 'HCOM_GROK_DIR', ...SHELL_STARTUP_VARIABLES];

const Id = v.union([v.string(), v.number()]);
const Turn = v.object({ id: v.string(), status: v.string() });
/** A request has an id and a method, a notification only a method, and a response only an id. */
const Frame = v.object({
  id: v.optional(Id),
  method: v.optional(v.string()),
  params: v.nullish(v.record(v.string(), v.unknown()), {}),
  result: v.optional(v.unknown()),
  error: v.optional(v.object({ message: v.string() })),
});
type Frame = v.InferOutput<typeof Frame>;
const Config = v.object({ config: v.object({ developer_instructions: v.nullish(v.string()) }) });
const Opened = v.object({ thread: v.object({ id: v.string(), path: v.string() }) });

export async function startSession(program: string, args: Args, launch: Launch): Promise<Session> {
  // Core lets a flag pass that is not in the table, and ignoring one could drop a restriction.
  const unknown = args.options.find(({ flag }) => !flag)?.name ?? args.operands[0];
  if (unknown !== undefined)
    throw new HcomError('invalid', `mini-codex cannot take "${unknown}".`, { fix: 'Leave it out.' });
  const { cwd, env, host, signal } = launch;
  const child = startChild(program, ['app-server'], { cwd, env, reaper: host.reaper });
  const session = new CodexSession(child, launch);
  try {
    const opening = session.open(args).then(() => session);
    const opened = await abortable(within(START_MS, opening), signal);
    if (opened) return opened;
    throw new HcomError(
      'timeout',
      `Codex stalled while starting: ${child.stderrTail() || 'it printed nothing'}`,
    );
  } catch (error) {
    await session.stop();
    throw error;
  }
}

class CodexSession implements Session {
  readonly exited: Session['exited'];
  readonly #child: Child;
  readonly #launch: Launch;
  readonly #calls = new Map<unknown, Deferred<Frame>>();
  readonly #questions = new Map<unknown, AbortController>();
  readonly #turnChanged = new Pulse();
  #lastCallId = 0;
  #threadId = '';
  /** The latest turn by the server's word, which can be ahead of the rollout or behind it. */
  #turn: v.InferOutput<typeof Turn> | undefined;
  #record: RecordFollower | undefined;
  #watcher: FSWatcher | undefined;
  /** Why the server is gone, once it is. */
  #ended: HcomError | undefined;

  constructor(child: Child, launch: Launch) {
    this.#child = child;
    this.#launch = launch;
    onLines(child.process.stdout, (line) => {
      const frame = parseJson(Frame, line);
      if (!frame) return;
      if (frame.method === undefined) this.#calls.get(frame.id)?.resolve(frame);
      else if (frame.id === undefined) this.#onNotification(frame);
      else void this.#onRequest(frame);
    });
    this.exited = child.exited.then((exit) => {
      this.#ended = new HcomError('launch', `Codex ended: ${exit.reason || `exit code ${exit.code}`}`);
      for (const call of this.#calls.values()) call.reject(this.#ended);
      for (const question of this.#questions.values()) question.abort();
      this.#turnChanged.fire();
      this.#watcher?.close();
      // The last lines may hold receipts.
      this.#record?.read();
      return exit;
    });
  }

  /** Starts, resumes or forks the thread, and tells core what it holds already. */
  async open(args: Args): Promise<void> {
    const { cwd, env, host, origin, primer, preapprove, server, stateDir, strategy } = this.#launch;
    await this.#call('initialize', HELLO);
    this.#send({ method: 'initialized' });
    const { config } = v.parse(Config, await this.#call('config/read', { cwd }));
    const folders = flagValues(args, '--add-dir').map((folder) => resolve(cwd, folder));
    const shellEnv = Object.fromEntries(SHELL_VARIABLES.map((name) => [name, env[name]]));
    const opened = await this.#call(origin.type === 'new' ? 'thread/start' : `thread/${origin.type}`, {
      // A new thread takes the server's folder. Naming the folder could make Codex save it as trusted.
      ...(origin.type !== 'new' && { threadId: origin.sessionId, cwd, excludeTurns: true }),
      model: flagValue(args, '--model'),
      sandbox: flagValue(args, '--sandbox'),
      approvalPolicy: flagValue(args, '--ask-for-approval'),
      developerInstructions: [config.developer_instructions, primer].filter(Boolean).join('\n\n'),
      // With the bus's folder writable, `hcom-grok send` works in the sandbox and needs no approval.
      runtimeWorkspaceRoots: [cwd, ...folders, ...(preapprove && !server ? [stateDir] : [])],
      config: { shell_environment_policy: { set: shellEnv } },
    });
    const { id, path } = v.parse(Opened, opened).thread;
    this.#threadId = id;
    host.setSession({ id, cwd, transcript: path });
    host.setRoute(strategy.name, 'through a private app-server');

    // Codex saves a thread only once it holds something, and one that is not saved cannot be resumed.
    if (!isFile(path)) await this.#inject('developer', 'Mail can arrive in this conversation.');
    await scanInherited(path, (line) => host.replay(...decode(String(line))));
    const record = host.follow(path, decode);
    this.#record = record;
    // Codex ignores new instructions for a conversation that has begun, and a fork has to learn its own name.
    if (origin.type !== 'new' && host.conversation.primer === 'absent')
      await this.#inject('developer', primer);
    if (this.#ended) throw this.#ended;
    this.#watcher = watch(path, () => record.read()).on('error', logError('watching the rollout'));
    record.read();
  }

  channels(): Channels {
    const { turn } = this.#launch.host.conversation;
    if (this.#questions.size > 0) return { [CHANNEL]: 'a permission request is open' };
    // Text that joins a turn at its very end is not answered, so it waits for a turn of its own.
    const settled = this.#running ? turn && !turn.final : !turn;
    return { [CHANNEL]: settled ? true : 'a turn is starting or ending' };
  }

  async offer(_channel: string, text: string): Promise<void> {
    const joining = this.#running;
    await this.#inject('user', text);
    // A running turn takes the text at its next step. If that turn has just ended, core sends a nudge.
    if (joining) return;
    const input = [{ type: 'text', text: notice('There is new mail above.'), text_elements: [] }];
    const started = await this.#call('turn/start', { threadId: this.#threadId, input });
    const { turn } = v.parse(v.object({ turn: Turn }), started);
    // Codex accepts a turn before it begins it, and the next offer must not start a second one.
    await this.#turnChanged.until(() => this.#turn?.id === turn.id || this.#ended, { ms: START_MS });
  }

  async interrupt(): Promise<void> {
    const turnId = this.#running;
    if (!turnId) return;
    await this.#call('turn/interrupt', { threadId: this.#threadId, turnId }).catch((error) => {
      // Codex refuses if the turn ended by itself first.
      if (this.#running === turnId) throw error;
    });
  }

  async stop(): Promise<void> {
    await this.#child.stop();
    await this.exited;
  }

  get #running(): string | undefined {
    return this.#turn?.status === 'inProgress' ? this.#turn.id : undefined;
  }

  #onNotification({ method, params }: Frame): void {
    const { host } = this.#launch;
    if (method === 'serverRequest/resolved') this.#questions.get(params.requestId)?.abort();
    // Subagents have threads of their own on the same server.
    if (params.threadId !== this.#threadId || !v.is(Turn, params.turn)) return;
    this.#turn = params.turn;
    this.#record?.read();
    // A turn is over only when the rollout says so, since only then are all of its receipts in.
    if (method === 'turn/completed' && host.conversation.turn) host.expectTurnEnd({ ms: RECORD_LAG_MS });
    this.#turnChanged.fire();
    host.channelsChanged();
  }

  async #onRequest({ id, method = '', params }: Frame): Promise<void> {
    if (!APPROVALS.includes(method))
      return this.#send({ id, error: { code: -32601, message: `Nobody is here to answer ${method}.` } });
    const { host } = this.#launch;
    const question = new AbortController();
    this.#questions.set(id, question);
    const title = params.command ? `run ${params.command}`.replace(/\s+/g, ' ') : 'change files';
    const allowed = await host.permit({ title, input: params }, question.signal);
    if (!question.signal.aborted) this.#send({ id, result: { decision: allowed ? 'accept' : 'decline' } });
    this.#questions.delete(id);
    host.channelsChanged();
  }

  #inject(role: 'user' | 'developer', text: string): Promise<unknown> {
    const item = { type: 'message', role, content: [{ type: 'input_text', text }] };
    return this.#call('thread/inject_items', { threadId: this.#threadId, items: [item] });
  }

  async #call(method: string, params: object): Promise<unknown> {
    if (this.#ended) throw this.#ended;
    const id = ++this.#lastCallId;
    const call = deferred<Frame>();
    this.#calls.set(id, call);
    this.#send({ id, method, params });
    const { result, error } = await call.promise.finally(() => this.#calls.delete(id));
    if (error) throw new HcomError('launch', `Codex refused ${method}: ${error.message}`);
    return result;
  }

  #send(frame: object): void {
    this.#child.process.stdin.write(`${JSON.stringify(frame)}\n`);
  }
}
