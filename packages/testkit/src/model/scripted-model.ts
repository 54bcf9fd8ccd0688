import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { messageOf } from '@hcom-grok/core';
import { anthropicMessages } from './anthropic-messages.ts';
import { chatCompletions } from './chat-completions.ts';
import { generateContent } from './generate-content.ts';
import { responses } from './responses.ts';
import type { ModelMessage, Reply, Wire } from './wire.ts';

const WIRES: readonly Wire[] = [chatCompletions, anthropicMessages, responses, generateContent];

export interface ModelRequest {
  /** The name in the newest primer, if there is one. */
  agent: string | undefined;
  messages: ModelMessage[];
  /** All that came after the model last spoke: prompts, mail and tool results. */
  fresh: string;
  tools: string[];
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
  /** Every request so far. Each holds a whole conversation, so long runs should empty this. */
  readonly requests: ModelRequest[] = [];
  /** What it serves besides model calls. */
  readonly routes: JsonRoutes = { '/v1/models': { data: [{ id: 'scripted', object: 'model' }] } };
  readonly #arrivals = new EventEmitter().setMaxListeners(0);
  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch((error) => fail(response, 400, messageOf(error)));
  });

  private constructor(script: Script) {
    this.script = script;
  }

  static async start(script: Script = () => undefined): Promise<ScriptedModel> {
    const model = new ScriptedModel(script);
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
    const messages = this.requests.findLast((request) => request.agent === agent)?.messages ?? [];
    return textOf(messages.filter(({ role }) => role !== 'assistant'));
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

    const call = wire.read(await json(request));
    // A tool asks for a title by offering one function to call, and not always in its usual format.
    if (call.aside || call.tools.length === 1) return wire.write(response, { text: 'Scripted' }, call);

    const hungUp = new AbortController();
    response.on('close', () => response.writableEnded || hungUp.abort());
    const { messages, tools } = call;
    const fresh = textOf(messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1));
    const seen = { agent: agentOf(messages), messages, fresh, tools, at, signal: hungUp.signal };
    this.requests.push(seen);
    this.#arrivals.emit('request');

    const result = (await this.script(seen)) ?? 'Done.';
    const reply = typeof result === 'string' ? { text: result } : result;
    if (reply.fail) fail(response, reply.fail, 'The script failed this call.');
    else wire.write(response, reply, call);
  }
}

const textOf = (messages: readonly ModelMessage[]) => messages.map(({ text }) => text).join('\n');

function agentOf(messages: readonly ModelMessage[]): string | undefined {
  for (const { text } of messages.toReversed()) {
    const name = [...text.matchAll(/Your name on the hcom-grok bus is ([\w-]+)/g)].at(-1)?.[1];
    if (name) return name;
  }
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

function fail(response: ServerResponse, status: number, message: string): void {
  sendJson(response, status, { type: 'error', error: { type: 'invalid_request_error', message } });
}
