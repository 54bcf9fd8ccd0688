import { defineTool, type Session, type Tool } from 'hcom-grok/adapter';
import { FLAGS } from './args/flags.ts';
import { findGrok, grokHome } from './home.ts';
import { moveSession } from './launch/move-session.ts';
import { type GrokLaunch, prepareLaunch, withoutParentGrok } from './launch/prepare.ts';
import { UnseenSandbox } from './launch/unseen-sandbox.ts';
import { findSession } from './records/saved-session.ts';
import { SENTINEL_PRIMER } from './sentinel/phrase.ts';
import { HeadlessSession } from './session/headless-session.ts';
import { TerminalSession } from './session/terminal-session.ts';
import { attach, auto, fullText, retrieval, sentinel } from './strategies.ts';
import { readTranscript } from './transcript/read-transcript.ts';

export interface GrokOptions {
  /** The program to run. The default is `grok`, from the launch's PATH. */
  command?: string;
}

/** xAI's Grok Build. */
export const grok = defineTool('grok', (options: GrokOptions = {}): Tool => {
  const { command = 'grok' } = options;
  return {
    name: 'grok',
    flags: FLAGS,
    strategies: [auto(), attach(), sentinel(), retrieval(), fullText()],
    primer: SENTINEL_PRIMER,
    locate: (env) => findGrok(command, env),
    tested: { oldest: '1.0.5', newest: '1.0.41' },
    async start(given) {
      const planned = await prepareLaunch(command, given);
      const moved = await moveSession(planned);
      // A copy has no saved system prompt of its own to put the primer in.
      const plan = async (sandbox?: string) => ({
        ...(await prepareLaunch(command, { ...given, ...moved }, sandbox)),
        instructions: planned.instructions,
      });
      return open(moved ? await plan() : planned).catch(async (error) => {
        if (!(error instanceof UnseenSandbox)) throw error;
        return open(await plan(error.profile));
      });
    },
    sessions: {
      find: async (id, env, lastCwd) =>
        findSession(id, await grokHome(withoutParentGrok(env), command, lastCwd)),
    },
    readTranscript,
  };
});

function open(launch: GrokLaunch): Promise<Session> {
  const { kind, reason } = launch.mode;
  const { name } = launch.strategy;
  const usual = kind === 'sentinel' ? kind : 'attach';
  const route = name === 'retrieval' || (name === 'full-text' && launch.pasteIsSafe) ? name : usual;
  launch.host.setRoute(route, reason);
  return (kind === 'shared' ? HeadlessSession : TerminalSession).start(launch);
}
