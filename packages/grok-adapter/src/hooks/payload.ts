import { type Entry, type HookCall, isPreapproved } from 'hcom-grok/adapter';
import * as v from 'valibot';

const text = v.optional(v.string());
const Payload = v.object({
  hookEventName: v.picklist([
    'session_start',
    'pre_tool_use',
    'post_tool_use',
    'post_tool_use_failure',
    'stop',
  ]),
  sessionId: v.string(),
  source: text,
  subagentType: v.nullish(v.string()),
  reason: text,
  lastAssistantMessage: v.nullish(v.string()),
  backgroundTasks: v.optional(v.array(v.unknown()), []),
  toolName: text,
  toolInput: v.fallback(v.record(v.string(), v.unknown()), {}),
  toolResult: v.fallback(
    v.optional(v.object({ EditsApplied: v.object({ absolute_path: v.string() }) })),
    undefined,
  ),
});
export type HookPayload = v.InferOutput<typeof Payload>;

/** Grok sets this to 1 for its shell commands, and not for its hooks. Any other value names an agent profile. */
export const SHELL_MARK = 'GROK_AGENT';
export const isShellMark = (value: string | undefined): boolean => value === '1';

/** Undefined for anything that is not one of Grok's own events, and for those of a Grok that a shell command runs. */
export function parseHook({ payload, mark }: HookCall): HookPayload | undefined {
  if (isShellMark(mark)) return;
  const parsed = v.safeParse(Payload, payload);
  return parsed.success ? parsed.output : undefined;
}

export const contextOutput = (hookEventName: 'Stop' | 'PostToolUse', additionalContext: string): object => ({
  hookSpecificOutput: { hookEventName, additionalContext },
});

export const commandOf = ({ toolInput }: HookPayload): string =>
  typeof toolInput.command === 'string' ? toolInput.command : '';

/** A call that has finished. Hooks tell of a subagent's calls too, which the session's own files leave out. */
export function callOf({ toolName = 'a tool', toolInput, toolResult }: HookPayload): Entry[] {
  const call: Entry = { type: 'tool-call', id: '', name: toolName, input: toolInput };
  const path = toolResult?.EditsApplied.absolute_path;
  return path ? [call, { type: 'edit', edits: [{ path, oldText: '', newText: '' }] }] : [call];
}

const CHANGED_ENVIRONMENT = /(?:^|[\s;&|('"])(?:env\s|\w+=)[^;&|]*hcom-grok\s/;

/**
 * Grok matches our allow rules after stripping a prefix such as `env -i` or `NODE_OPTIONS=…`. With one, an agent
 * could pose as the user or run any code, unasked.
 */
export function refusalFor(command: string): object | undefined {
  if (!CHANGED_ENVIRONMENT.test(command.replace(/<<.*/s, '')) || isPreapproved(command)) return;
  return {
    decision: 'deny',
    reason: 'Run hcom-grok as a command of its own, with no variables set in front of it.',
  };
}
