import { isPreapproved, type PermissionRequest } from 'hcom-grok/adapter';
import { split } from 'shlex';
import * as v from 'valibot';
import type { Frame } from './protocol.ts';

const text = v.nullish(v.string());
const Params = v.looseObject({
  kind: text,
  command: text,
  reason: text,
  message: text,
  permissions: v.optional(v.unknown()),
  additionalPermissions: v.optional(v.unknown()),
  networkApprovalContext: v.optional(v.unknown()),
});

/** Something that the app-server wants a person to decide. */
export interface Question {
  request: PermissionRequest;
  /** An approval holds for this once, and never for the session. */
  answer(allow: boolean): unknown;
  /** It asks only to run one of our own commands, and gives no special cause. */
  routine: boolean;
}

const decision = (allow: boolean) => ({ decision: allow ? 'accept' : 'decline' });

export function readQuestion({ method, params }: Frame): Question | undefined {
  const parsed = v.safeParse(Params, params);
  if (!parsed.success) return;
  const { kind, command, reason, message, permissions, additionalPermissions, networkApprovalContext } =
    parsed.output;
  const ask = (tool: string, what: string, answer: Question['answer'], routine = false): Question => {
    const title = (reason ? `${what} (${reason})` : what).replace(/\s+/g, ' ');
    return { request: { title, tool, input: params }, answer, routine };
  };
  switch (method) {
    case 'item/commandExecution/requestApproval': {
      const script = scriptOf(command ?? '');
      const plain = kind === 'command' && !reason && !additionalPermissions && !networkApprovalContext;
      return ask(
        'exec_command',
        `run ${script ?? command ?? 'a command'}`,
        decision,
        plain && isPreapproved(script ?? ''),
      );
    }
    case 'item/fileChange/requestApproval':
      return ask('apply_patch', 'change files', decision);
    case 'item/permissions/requestApproval':
      return ask('request_permissions', `have ${JSON.stringify(permissions)}`, (allow) => ({
        permissions: allow ? permissions : {},
        scope: 'turn',
      }));
    case 'mcpServer/elicitation/request':
      return ask('mcp', message ?? 'answer an MCP server', (allow) => ({
        action: allow ? 'accept' : 'decline',
        content: allow ? {} : null,
      }));
  }
}

/** The script that a command line gives to a system shell. The model can name any other program as its shell. */
function scriptOf(command: string): string | undefined {
  try {
    const [shell = '', flag = '', script, ...more] = split(command);
    return /^(?:\/usr)?\/bin\/(?:ba|z)?sh$/.test(shell) && /^-l?c$/.test(flag) && more.length === 0
      ? script
      : undefined;
  } catch {
    return undefined;
  }
}
