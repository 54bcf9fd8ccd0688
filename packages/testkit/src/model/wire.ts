import type { ServerResponse } from 'node:http';

/** What a script in code mode prints of a command: its output as it is, or the whole result as JSON. */
export type Prints = 'output' | 'result';

export interface ModelMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  text: string;
}

export interface ToolCall {
  name: string;
  input: unknown;
}

/** What the model says. A string is short for `{ text }`. */
export interface Reply {
  text?: string;
  /** Run this in the agent's shell tool. */
  run?: string;
  /** Call any other tool. */
  tool?: ToolCall;
  /** Fail the call with this HTTP status, and the error that the real API gives with it. */
  fail?: number;
}

export interface WireRequest {
  messages: ModelMessage[];
  /** The names of the tools on offer. */
  tools: string[];
  /** A call that the tool makes for itself, such as for a title. The script never sees these. */
  aside: boolean;
  /** The tool takes only JSON for an answer, as Gemini does when it checks a long turn for a loop. */
  wantsJson?: boolean;
  /** In code mode, the tools that only a script can call. */
  nested?: string[];
}

/** A request, and what the model makes of it. */
export interface Call extends WireRequest {
  path: string;
  tokens: number;
  window: number;
  prints: Prints;
}

/** One vendor's HTTP format. */
export interface Wire {
  matches(path: string): boolean;
  read(body: unknown): WireRequest;
  write(response: ServerResponse, reply: Reply, call: Call): void;
  /** The body that goes with a failure's status. */
  error(status: number): object;
  /** Turns down a request that is over the window. */
  refuse(response: ServerResponse, call: Call): void;
}

export const BYTES_PER_TOKEN = 4;
const LEAST_OUTPUT_TOKENS = 10;

/** Tools count a reply towards the window, and compact too late if a long one is reported as short. */
export const outputTokensOf = ({ text = '' }: Reply): number =>
  Math.max(LEAST_OUTPUT_TOKENS, Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN));

const SHELL_TOOLS = ['run_terminal_command', 'bash'];

/** The call that a reply makes on one of OpenAI's wires, where each tool has its own name for its shell. */
export function callOf({ run, tool }: Reply, { tools }: WireRequest): ToolCall | undefined {
  if (!run) return tool;
  const name = SHELL_TOOLS.find((shell) => tools.includes(shell));
  return name
    ? { name, input: { command: run, description: 'Run it' } }
    : { name: 'exec_command', input: { cmd: run } };
}

export function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

/** Answers with server-sent events. An event with a `type` is also named by it. */
export function sendEvents(response: ServerResponse, events: readonly (string | object)[]): void {
  const frames = events.map((event) => {
    if (typeof event === 'string') return `data: ${event}\n\n`;
    return `${'type' in event ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
  });
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(frames.join(''));
}
