import { defineTool, HcomError, type Tool } from 'hcom-grok/adapter';
import * as v from 'valibot';
import type { AcpAgentOptions } from './options.ts';
import { HeadlessSession } from './session/headless-session.ts';
import { STRATEGIES } from './strategies.ts';
import { readTranscript } from './transcript/exchange-log.ts';

const Options = v.strictObject({
  command: v.pipe(v.string(), v.regex(/\S/)),
  args: v.optional(v.array(v.string())),
  authMethod: v.optional(v.string()),
});

/** Any agent that speaks the Agent Client Protocol on its standard streams, as a headless member. */
export const acp = defineTool('acp', (options: AcpAgentOptions): Tool => {
  if (!v.is(Options, options))
    throw new HcomError('invalid', 'An ACP agent needs a command, and takes a list of arguments.', {
      fix: "Write acp({ command: 'gemini', args: ['--acp'] }).",
    });
  return {
    name: 'acp',
    headless: true,
    strategies: STRATEGIES,
    start: (launch) =>
      HeadlessSession.start({ ...options, args: [...(options.args ?? []), ...launch.args] }, launch),
    sessions: {
      // Only the running agent can say whether it still has a session.
      find: async (_id, _env, cwd) => (cwd === undefined ? undefined : { cwd }),
    },
    readTranscript,
  };
});
