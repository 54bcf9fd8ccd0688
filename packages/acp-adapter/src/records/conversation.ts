import { copyFileSync } from 'node:fs';
import { setImmediate as drained } from 'node:timers/promises';
import type { NewSessionRequest, SessionNotification } from '@agentclientprotocol/sdk';
import { type AcpClient, HcomError, isFile, type Launch, MAIL_MARK } from '@hcom-grok/core';
import * as v from 'valibot';
import type { Dialect } from '../dialects.ts';
import { wantsLogin } from '../session/login.ts';
import { readTranscript, transcriptPath } from '../transcript/exchange-log.ts';
import { Receipts } from './receipts.ts';

const Forked = v.object({ sessionId: v.string() });

/** The agent's session: opening it, replaying it, and knowing whether it holds the primer. */
export class Conversation {
  readonly receipts: Receipts;
  readonly #client: AcpClient;
  readonly #launch: Launch;
  #replaying = false;
  #primed = false;
  #mostContext = 0;
  id = '';

  constructor(client: AcpClient, dialect: Dialect, launch: Launch) {
    this.#client = client;
    this.#launch = launch;
    this.receipts = new Receipts(dialect, (proof) => {
      if (proof.type !== 'output' && proof.text.includes(launch.primer))
        this.#primed = proof.type === 'input';
      launch.host.observe(proof);
    });
  }

  get transcript(): string {
    return transcriptPath(this.#launch.stateDir, this.id);
  }

  /** The protocol has no system prompt, so the primer rides with mail until the conversation holds it. */
  withPrimer(text: string): string {
    return this.#primed ? text : `${MAIL_MARK} primer>\n${this.#launch.primer}\n</hcom>\n\n${text}`;
  }

  /** Returns false for an update that is not live news of this session. */
  hears({ sessionId, update }: SessionNotification): boolean {
    if (sessionId !== this.id) return false;
    if (this.#replaying) this.receipts.read(update);
    else if (update.sessionUpdate === 'usage_update' && update.used > 0) {
      // A context that halves was compacted, and a summary is no primer.
      const compacted = update.used < this.#mostContext / 2;
      this.#primed &&= !compacted;
      this.#mostContext = compacted ? update.used : Math.max(update.used, this.#mostContext);
    }
    return !this.#replaying;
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

  /**
   * After a turn with no answer, some agents keep the prompt and some drop it, and none says which. Loading the
   * session again shows it. Where that cannot be done, the mail is sent again: a second copy beats none.
   */
  async check(): Promise<void> {
    this.receipts.withdraw();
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

  get #capabilities() {
    return this.#client.info.agentCapabilities ?? {};
  }

  get #place(): NewSessionRequest {
    return { cwd: this.#launch.cwd, mcpServers: [] };
  }

  async #create(): Promise<void> {
    const request = this.#client.agent.request('session/new', this.#place);
    this.id = (await this.#step('the start of a session', request)).sessionId;
    this.#primed = false;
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
    this.#replaying = true;
    this.receipts.begin();
    try {
      const request = this.#client.agent.request('session/load', { ...this.#place, sessionId: this.id });
      await this.#step('the loading of its session', request);
    } finally {
      await drained();
      this.receipts.end(true);
      this.#replaying = false;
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
    host.observe({ type: 'session', id: this.id, cwd, transcript: this.transcript });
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
