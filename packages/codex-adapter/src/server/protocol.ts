import * as v from 'valibot';

const Table = v.record(v.string(), v.unknown());

export const HELLO = {
  clientInfo: { name: 'hcom-grok', version: '1' },
  capabilities: { experimentalApi: true },
};

/** A request has an id and a method, a notification only a method, and a response only an id. */
export const Frame = v.looseObject({
  id: v.optional(v.union([v.string(), v.number()])),
  method: v.optional(v.string()),
  params: v.optional(v.unknown()),
  result: v.optional(v.unknown()),
  error: v.optional(v.looseObject({ message: v.string() })),
});
export type Frame = v.InferOutput<typeof Frame>;

export const ThreadParams = v.looseObject({
  threadId: v.optional(v.string()),
  cwd: v.nullish(v.string()),
  ephemeral: v.nullish(v.boolean()),
  config: v.nullish(Table),
  developerInstructions: v.nullish(v.string()),
  runtimeWorkspaceRoots: v.nullish(v.array(v.string())),
});
export type ThreadParams = v.InferOutput<typeof ThreadParams>;

export const ServerConfig = v.object({
  config: Table,
  layers: v.array(
    v.object({ name: v.object({ type: v.string() }), config: Table, disabledReason: v.nullish(v.string()) }),
  ),
});
export type ServerConfig = v.InferOutput<typeof ServerConfig>;

const Sandbox = v.object({
  type: v.string(),
  writableRoots: v.optional(v.array(v.string()), []),
  networkAccess: v.optional(v.unknown()),
});
export type Sandbox = v.InferOutput<typeof Sandbox>;

/** The answer to a request that starts, resumes, forks, rewinds or reads a thread. */
export const Opened = v.object({
  thread: v.object({
    id: v.string(),
    cwd: v.string(),
    /** Its rollout. Side conversations and the TUI's helpers have none. */
    path: v.nullish(v.string()),
    parentThreadId: v.nullish(v.string()),
    status: v.object({ type: v.string() }),
  }),
  cwd: v.optional(v.string()),
  sandbox: v.optional(Sandbox),
  approvalPolicy: v.optional(v.unknown()),
});
export type Opened = v.InferOutput<typeof Opened>;

export const StartedTurn = v.object({ turn: v.object({ id: v.string() }) });

/** The fields that we read, of any notification about a thread. */
export const Notice = v.object({
  threadId: v.string(),
  turn: v.optional(v.object({ id: v.string(), status: v.string() })),
  requestId: v.optional(v.union([v.string(), v.number()])),
  threadSettings: v.optional(v.object({ sandboxPolicy: Sandbox, approvalPolicy: v.unknown() })),
});
export type Notice = v.InferOutput<typeof Notice>;

export const textInput = (text: string): object => ({ type: 'text', text, text_elements: [] });

export const historyItem = (role: 'user' | 'developer', text: string): object => ({
  type: 'message',
  role,
  content: [{ type: 'input_text', text }],
});
