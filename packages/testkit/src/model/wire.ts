import type { ServerResponse } from 'node:http';

export interface ModelMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  text: string;
}

/** What the model says. A string is short for `{ text }`. */
export interface Reply {
  text?: string;
  /** Run this in the agent's shell tool. */
  run?: string;
  /** Call any other tool. */
  tool?: { name: string; input: unknown };
  /** Fail the call with this HTTP status. */
  fail?: number;
}

export interface WireRequest {
  messages: ModelMessage[];
  /** The names of the tools on offer. */
  tools: string[];
  /** A call that the tool makes for itself, such as for a title. The script never sees these. */
  aside: boolean;
}

/** One vendor's HTTP format. */
export interface Wire {
  matches(path: string): boolean;
  read(body: unknown): WireRequest;
  write(response: ServerResponse, reply: Reply, request: WireRequest): void;
}

const SHELL_TOOLS = ['run_terminal_command', 'bash'];

/** The call that a reply makes on one of OpenAI's wires, where each tool has its own name for its shell. */
export function callOf({ run, tool }: Reply, { tools }: WireRequest): Reply['tool'] {
  if (!run) return tool;
  const name = SHELL_TOOLS.find((shell) => tools.includes(shell));
  return name
    ? { name, input: { command: run, description: 'Run it' } }
    : { name: 'exec_command', input: { cmd: run } };
}

/** Answers with server-sent events. An event with a `type` is also named by it. */
export function sendEvents(response: ServerResponse, events: readonly (string | object)[]): void {
  const frames = events.map((event) => {
    if (typeof event === 'string') return `data: ${event}\n\n`;
    return `${'type' in event ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
  });
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(frames.join(''));
}
