import { copyFileSync } from 'node:fs';
import { setImmediate as drained } from 'node:timers/promises';
import type {
  NewSessionRequest,
  PromptRequest,
  PromptResponse,
  SessionNotification,
} from '@agentclientprotocol/sdk';
import { type AcpClient, HcomError, isFile, type Launch, logError, MAIL_MARK } from 'hcom-grok/adapter';
import * as v from 'valibot';
import type { Dialect } from '../dialects.ts';
import { UpdateDecoder } from '../records/decoder.ts';
import { readTranscript, transcriptPath } from '../transcript/exchange-log.ts';
import { wantsLogin } from './login.ts';

/** The row of the running turn's prompt. Agents compact what came before it. */
export const PROMPT_ROW = 'prompt';
/** Copilot CLI starts to compact at about this share of its window. */
const FULL_SHARE = 0.75;
const Forked = v.object({ sessionId: v.string() });

/** The agent's session: it opens it, and loads it again to see what it holds. */
export class AgentSession {
  readonly #dialect: Dialect;
  readonly #client: AcpClient;
  readonly #launch: Launch;
  /** Set while the agent replays its history. */
  #replay: UpdateDecoder | undefined;
  #mostContext = 0;
  id = '';

  constructor(client: AcpClient, dialect: Dialect, launch: Launch) {
    this.#client = client;
    this.#launch = launch;
    this.#dialect = dialect;
  }

  get transcript(): string {
    return transcriptPath(this.#launch.stateDir, this.id);
  }

  /** The protocol has no system prompt, so the primer is sent with each message until the conversation holds it. */
  withPrimer(text: string): string {
    const { host, primer } = this.#launch;
    return host.conversation.primer !== 'absent'
      ? text
      : `${MAIL_MARK} primer>\n${primer}\n</hcom>\n\n${text}`;
  }

  /** Returns false for an update that is not live news of this session. */
  hears({ sessionId, update }: SessionNotification): boolean {
    if (sessionId !== this.id) return false;
    const { host } = this.#launch;
    if (this.#replay) host.replay(...this.#replay.read(update));
    else if (update.sessionUpdate === 'usage_update' && update.used > 0) {
      // The protocol has no word for compaction, but a context that halves has had one.
      const compacted = update.used < this.#mostContext / 2;
      this.#mostContext = compacted ? update.used : Math.max(update.used, this.#mostContext);
      if (compacted) host.emit({ type: 'compaction', keeps: [PROMPT_ROW] });
      host.emit({ type: 'context', used: update.used, window: update.size });
    }
    return !this.#replay;
  }

  async open(): Promise<void> {
    const { origin } = this.#launch;
    if (origin.type === 'new') return this.#create();
    this.id = origin.sessionId;
    if (origin.type === 'fork') return this.#fork();
    if (!this.#capabilities.loadSession) throw this.#cannot('resume');
    this.#announce();
    await this.#load().catch((error) => this.#replaceIfBlank(error));
  }

  /** Settles once the agent has answered, and all its updates have been heard. */
  prompt(text: string): Promise<PromptResponse> {
    const request: PromptRequest = { sessionId: this.id, prompt: [{ type: 'text', text }] };
    // The SDK can settle a request before it has handed over the updates that came ahead of the response.
    return this.#client.agent.request('session/prompt', request).finally(drained);
  }

  /**
   * After a turn with no answer, some agents keep the prompt and some drop it, and none says which. Loading the
   * session again shows it. Where that cannot be done, the mail is sent again: a second copy beats none.
   */
  async check(): Promise<void> {
    this.#launch.host.emit({ type: 'withdrawal' });
    const { loadSession, sessionCapabilities } = this.#capabilities;
    if (!loadSession) return;
    try {
      await this.#load();
    } catch {
      // An agent may refuse to load a session that is open.
      if (!sessionCapabilities?.close) return;
      await this.#step(
        'closing its session',
        this.#client.agent.request('session/close', { sessionId: this.id }),
      );
      await this.#load().catch((error) => this.#replaceIfBlank(error));
    }
  }

  /** Compacts a full conversation and waits for that, where steady mail would keep the agent from doing so. */
  async makeRoom(): Promise<void> {
    const { compact } = this.#dialect;
    const { used = 0, window = Number.POSITIVE_INFINITY } = this.#launch.host.conversation.context;
    if (!compact || used < window * FULL_SHARE) return;
    await this.prompt(compact).catch(logError('compacting a conversation'));
  }

  get #capabilities() {
    return this.#client.info.agentCapabilities ?? {};
  }

  get #place(): NewSessionRequest {
    return { cwd: this.#launch.cwd, mcpServers: [] };
  }

  async #create(): Promise<void> {
    const request = this.#client.agent.request('session/new', this.#place);
    this.id = (await this.#step('the start of a session', request)).sessionId;
    this.#announce();
  }

  async #fork(): Promise<void> {
    if (!v.is(v.object({ fork: v.object({}) }), this.#capabilities.sessionCapabilities))
      throw this.#cannot('fork');
    const parent = this.transcript;
    const request = this.#client.agent.request('session/fork', { ...this.#place, sessionId: this.id });
    this.id = v.parse(Forked, await this.#step('the fork of its session', request)).sessionId;
    if (isFile(parent)) copyFileSync(parent, this.transcript);
    this.#announce();
  }

  async #load(): Promise<void> {
    const replay = new UpdateDecoder(this.#dialect);
    this.#replay = replay;
    try {
      const request = this.#client.agent.request('session/load', { ...this.#place, sessionId: this.id });
      await this.#step('the loading of its session', request);
    } finally {
      await drained();
      this.#launch.host.replay(...replay.end(true).entries);
      this.#replay = undefined;
    }
  }

  /** Some agents save a session only once the model has spoken in it. Until then a new one is as good. */
  async #replaceIfBlank(error: unknown): Promise<void> {
    const refused = error instanceof HcomError && error.code === 'launch' && !wantsLogin(error);
    const exchanges = await readTranscript(this.transcript);
    if (!refused || exchanges.some(({ assistant, tools }) => assistant || tools.length > 0)) throw error;
    await this.#create();
  }

  #announce(): void {
    const { host, cwd } = this.#launch;
    host.setSession({ id: this.id, cwd, transcript: this.transcript });
  }

  #step<T>(name: string, work: Promise<T>): Promise<T> {
    return this.#client.phase(name, work, this.#launch.signal);
  }

  #cannot(verb: string): HcomError {
    const name = this.#client.info.agentInfo?.name ?? 'This agent';
    return new HcomError('invalid', `${name} cannot ${verb} a session over ACP.`, {
      fix: 'Launch a new agent.',
    });
  }
}
