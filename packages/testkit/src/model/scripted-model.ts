import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '@hcom-grok/core';
import { anthropicMessages } from './anthropic-messages.ts';
import { chatCompletions } from './chat-completions.ts';
import { asksForSummary, isSummary, SUMMARY_NAME, summaryFor } from './compaction.ts';
import { anthropicError } from './errors.ts';
import { generateContent } from './generate-content.ts';
import { responses } from './responses.ts';
import { BYTES_PER_TOKEN, type ModelMessage, type Prints, type Reply, sendJson, type Wire } from './wire.ts';

const WIRES: readonly Wire[] = [chatCompletions, anthropicMessages, responses, generateContent];
const PRIMER_NAME = /Your name on the hcom-grok bus is ([\w-]+)/g;

export interface ModelOptions {
  /** The most tokens that a request may hold, at 4 bytes a token. The default is 200,000. */
  window?: number;
}

export interface ModelRequest {
  /** The name in the newest primer, or the one that the conversation had before it was compacted. */
  agent: string | undefined;
  messages: ModelMessage[];
  /** All that came after the model last spoke: prompts, mail and tool results. */
  fresh: string;
  tools: string[];
  tokens: number;
  /** Set once the reply is sent. It stays false if the call failed, or the agent hung up. */
  answered: boolean;
  /** When the request began to arrive, on the clock of `performance.now()`. */
  at: number;
  /** Aborts if the agent hangs up before the reply. */
  signal: AbortSignal;
}

/** Decides each reply. It may take its time, as a slow model would. Returning nothing says "Done.". */
export type Script = (request: ModelRequest) => ScriptResult | Promise<ScriptResult>;
type ScriptResult = Reply | string | undefined;

/** Fixed answers, by path. */
export type JsonRoutes = Record<string, object>;

/** A model on loopback that follows a script and remembers what it was sent. */
export class ScriptedModel implements AsyncDisposable {
  script: Script;
  /** A request of more tokens is refused, and the script never sees it. */
  readonly window: number;
  /** What it prints of a command in Codex's code mode: `text(r.output)`, or the whole result with `text(r)`. */
  prints: Prints = 'output';
  /** Writes each summary that a tool asks for. Wrap it to make a compaction slow. */
  summarize: (agent: string | undefined) => string | Promise<string> = summaryFor;
  /** The agent of each summary that was written. */
  readonly compactions: (string | undefined)[] = [];
  /** The agent of each request that was refused. */
  readonly refusals: (string | undefined)[] = [];
  /** Every request that the script was given. Each holds a whole conversation, so long runs should empty this. */
  readonly requests: ModelRequest[] = [];
  /** What it serves besides model calls. */
  readonly routes: JsonRoutes = { '/v1/models': { data: [{ id: 'scripted', object: 'model' }] } };
  readonly #lastAnswered = new Map<string | undefined, ModelMessage[]>();
  readonly #arrivals = new EventEmitter().setMaxListeners(0);
  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch((error) => fail(response, 400, messageOf(error)));
  });

  private constructor(script: Script, window: number) {
    this.window = window;
    this.script = script;
  }

  static async start(
    script: Script = () => undefined,
    { window = 200_000 }: ModelOptions = {},
  ): Promise<ScriptedModel> {
    const model = new ScriptedModel(script, window);
    await once(model.#server.listen(0, '127.0.0.1'), 'listening');
    return model;
  }

  /** The origin, with no path. */
  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** The first request, past or future, that passes the test or whose `fresh` holds the text. */
  async received(
    wanted: string | ((request: ModelRequest) => boolean),
    { signal = AbortSignal.timeout(30_000) } = {},
  ): Promise<ModelRequest> {
    const test = typeof wanted === 'string' ? ({ fresh }: ModelRequest) => fresh.includes(wanted) : wanted;
    for (;;) {
      const found = this.requests.find(test);
      if (found) return found;
      await once(this.#arrivals, 'request', { signal }).catch((cause) => {
        throw new Error(`The model never received ${String(wanted).slice(0, 200)}`, { cause });
      });
    }
  }

  /** Everything but the model's own words in that agent's latest request. */
  heard(agent: string): string {
    return heardIn(this.requests.findLast((request) => request.agent === agent)?.messages ?? []);
  }

  /** How many times the text stands in that agent's conversation. */
  copies(agent: string, text: string): number {
    return this.heard(agent).split(text).length - 1;
  }

  async close(): Promise<void> {
    this.#server.closeAllConnections();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const at = performance.now();
    const path = new URL(request.url ?? '/', this.url).pathname;
    const fixed = this.routes[path];
    if (fixed) return sendJson(response, 200, fixed);
    const wire = WIRES.find((candidate) => candidate.matches(path));
    if (!wire) return fail(response, 404, `No route for ${path}`);

    const body = await buffer(request);
    const tokens = Math.ceil(body.length / BYTES_PER_TOKEN);
    const call = {
      ...wire.read(JSON.parse(body.toString())),
      path,
      tokens,
      window: this.window,
      prints: this.prints,
    };
    const { messages } = call;
    const agent =
      nameIn(messages, PRIMER_NAME) ?? nameIn(messages, SUMMARY_NAME) ?? this.#continuing(messages);
    if (tokens > this.window) {
      this.refusals.push(agent);
      return wire.refuse(response, call);
    }
    if (asksForSummary(messages)) {
      const text = await this.summarize(agent);
      this.compactions.push(agent);
      return wire.write(response, { text }, call);
    }
    // A tool asks for a title by offering one function to call, and not always in its usual format.
    if (call.aside || call.tools.length === 1)
      return wire.write(response, { text: call.wantsJson ? '{}' : 'Scripted' }, call);

    const hungUp = new AbortController();
    response.on('close', () => response.writableEnded || hungUp.abort());
    const fresh = textOf(this.#freshIn(messages, agent));
    const tools = [...call.tools, ...(call.nested ?? [])];
    const seen = { agent, messages, fresh, tools, tokens, answered: false, at, signal: hungUp.signal };
    this.requests.push(seen);
    this.#arrivals.emit('request');

    const result = (await this.script(seen)) ?? 'Done.';
    const reply = typeof result === 'string' ? { text: result } : result;
    if (reply.fail) return sendJson(response, reply.fail, wire.error(reply.fail));
    seen.answered = !hungUp.signal.aborted;
    if (seen.answered) this.#lastAnswered.set(agent, messages);
    wire.write(response, reply, call);
  }

  /** Copilot may drop its oldest messages with no summary. Its mail still tells whose conversation this is. */
  #continuing(messages: readonly ModelMessage[]): string | undefined {
    const oldest = messages.find(({ text }) => text.includes('<hcom id='))?.text;
    for (const [agent, earlier] of this.#lastAnswered)
      if (earlier.some(({ text }) => text === oldest)) return agent;
  }

  /** A compaction may keep old prompts and drop their answers. A model knows from its summary that they are done. */
  #freshIn(messages: ModelMessage[], agent: string | undefined): ModelMessage[] {
    const tail = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
    const summary = tail.findLastIndex(isSummary);
    if (summary < 0) return tail;
    const done = new Set(this.#lastAnswered.get(agent)?.map(({ text }) => text));
    return tail.filter(({ text }, index) => index >= summary || !done.has(text));
  }
}

const textOf = (messages: readonly ModelMessage[]) => messages.map(({ text }) => text).join('\n');

/** Everything but the model's own words. */
export const heardIn = (messages: readonly ModelMessage[]): string =>
  textOf(messages.filter(({ role }) => role !== 'assistant'));

function nameIn(messages: readonly ModelMessage[], pattern: RegExp): string | undefined {
  for (const { text } of messages.toReversed()) {
    const name = [...text.matchAll(pattern)].at(-1)?.[1];
    if (name) return name;
  }
}

function fail(response: ServerResponse, status: number, message: string): void {
  sendJson(response, status, anthropicError(status, message));
}
