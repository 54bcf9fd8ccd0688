import { HOOK_COMMAND } from 'hcom-grok/adapter';
import { HOOK_EVENTS } from './payload.ts';
import { REWAKE_COMMAND } from './rewake.ts';

const relay = [{ type: 'command', command: HOOK_COMMAND }];

/** No hook runs between a prompt and its model call, where it would slow every wake. */
export const HOOK_FILE = JSON.stringify({
  hooks: {
    ...Object.fromEntries(
      HOOK_EVENTS.map((event) => [
        event,
        [{ matcher: event === 'PreToolUse' ? 'Bash' : undefined, hooks: relay }],
      ]),
    ),
    FileChanged: [
      {
        hooks: [
          {
            type: 'command',
            command: REWAKE_COMMAND,
            asyncRewake: true,
            rewakeMessage: 'Mail from the hcom-grok bus:',
            rewakeSummary: 'hcom-grok mail',
          },
        ],
      },
    ],
  },
});
