import { HOOK_COMMAND, parseJson } from 'hcom-grok/adapter';
import * as v from 'valibot';

// UserPromptSubmit is left out: its process would run before every model request, and Grok's records say the same.
const MATCHERS = {
  SessionStart: undefined,
  PreToolUse: 'Bash',
  PostToolUse: undefined,
  PostToolUseFailure: undefined,
  Stop: undefined,
};
const TIMEOUT_SECONDS = 30;

export function hookFileText(): string {
  const hooks = [{ type: 'command', command: HOOK_COMMAND, timeout: TIMEOUT_SECONDS }];
  const events = Object.entries(MATCHERS).map(([event, matcher]) => [event, [{ matcher, hooks }]]);
  return `${JSON.stringify({ hooks: Object.fromEntries(events) }, null, 2)}\n`;
}

/** `foreign` is a file that holds anything besides our hooks. It is never changed. */
export type HookState = 'missing' | 'current' | 'outdated' | 'foreign';

const OurHook = v.object({ command: v.pipe(v.string(), v.includes('HCOM_GROK_HOOK')) });
const OurFile = v.strictObject({
  hooks: v.pipe(v.record(v.string(), v.array(v.object({ hooks: v.array(OurHook) }))), v.minEntries(1)),
});

export function judgeHookFile(text: string | undefined): HookState {
  if (text === undefined || text.trim() === '') return 'missing';
  if (!parseJson(OurFile, text)) return 'foreign';
  return JSON.stringify(JSON.parse(text)) === JSON.stringify(JSON.parse(hookFileText()))
    ? 'current'
    : 'outdated';
}
