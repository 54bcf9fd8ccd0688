import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { type Edit, isPreapproved, type PermissionRequest } from 'hcom-grok/adapter';
import * as v from 'valibot';
import type { Dialect } from '../dialects.ts';

/** A tool call, with all its updates so far laid over it. */
export type Call = ToolCallUpdate;

const ShellInput = v.object({ command: v.string() });
// Any other field, such as an environment, could change what the command does.
const PlainShellInput = v.strictObject({
  ...ShellInput.entries,
  commands: v.optional(v.array(v.pipe(v.string(), v.check(isPreapproved)))),
  description: v.optional(v.string()),
  cwd: v.optional(v.string()),
  timeout: v.optional(v.number()),
});

export const updated = (call: Call | undefined, update: Call): Call => ({
  ...call,
  ...(Object.fromEntries(Object.entries(update).filter(([, value]) => value != null)) as Call),
});

export const hasEnded = (call: Call | undefined): boolean =>
  call?.status === 'completed' || call?.status === 'failed';

/** The command of a shell call. A title is no proof of it elsewhere, since a model may write the title. */
export function commandOf({ kind, rawInput, title }: Call, dialect: Dialect): string | undefined {
  if (kind !== 'execute') return;
  if (v.is(ShellInput, rawInput)) return rawInput.command;
  return dialect.commandInTitle ? (title ?? undefined) : undefined;
}

export const isOwnCommand = (call: Call, dialect: Dialect): boolean =>
  isPreapproved(commandOf(call, dialect) ?? '') && v.is(v.nullish(PlainShellInput), call.rawInput);

export const nameOf = (call: Call): string => call.kind ?? 'other';

/** Never cut short: whoever approves a command must see its end. */
export function permissionRequestOf(call: Call, dialect: Dialect): PermissionRequest {
  const command = commandOf(call, dialect);
  const title = call.title ?? nameOf(call);
  const paths = (call.locations ?? []).map(({ path }) => path).filter((path) => !title.includes(path));
  return {
    title: (command ?? [title, ...paths].join(' ')).replace(/\r?\n|\r/g, '\\n'),
    tool: nameOf(call),
    input: call.rawInput ?? (command === undefined ? undefined : { command }),
  };
}

export const resultOf = ({ content }: Call): string =>
  (content ?? [])
    .flatMap((item) => (item.type === 'content' && item.content.type === 'text' ? [item.content.text] : []))
    .join('\n');

/** A call that shows no diff still names the files that it changed. */
export function editsOf(call: Call): Edit[] {
  if (call.status !== 'completed') return [];
  const diffs = (call.content ?? []).filter((item) => item.type === 'diff');
  const located = ['edit', 'delete', 'move'].includes(nameOf(call)) ? (call.locations ?? []) : [];
  return diffs.length > 0
    ? diffs.map(({ path, oldText, newText }) => ({ path, oldText: oldText ?? '', newText }))
    : located.map(({ path }) => ({ path, oldText: '', newText: '' }));
}
