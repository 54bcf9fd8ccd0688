import { join } from 'node:path';
import { defineTool, type Launch, Scratch, type Session, serveHooks, type Tool } from 'hcom-grok/adapter';
import { FLAGS } from './args/flags.ts';
import { envInsideClaude, findClaude, stateFolder } from './home.ts';
import { PID_VARIABLE } from './hooks/hook-handler.ts';
import { prepareLaunch } from './launch/prepare.ts';
import { findSession } from './records/saved-session.ts';
import { HeadlessSession } from './session/headless-session.ts';
import { TerminalSession } from './session/terminal-session.ts';
import { auto, hooks, retrieval } from './strategies.ts';
import { readTranscript } from './transcript.ts';

export interface ClaudeOptions {
  /** The program to run. The default is `claude` on the PATH. */
  command?: string;
}

/** Claude Code: the user's own TUI, or headless. */
export const claude = defineTool('claude', (options: ClaudeOptions = {}): Tool => {
  const { command = 'claude' } = options;
  return {
    name: 'claude',
    flags: FLAGS,
    strategies: [auto(), hooks(), retrieval()],
    primer:
      'Claude Code may present mail as a message from another Claude session. Answer it with hcom-grok all the same: SendMessage does not reach this bus.',
    locate: (env) => findClaude(command, env),
    tested: { oldest: '2.1.358', newest: '2.1.358' },
    start: (launch) => start(command, launch),
    sessions: {
      find: async (id, env, lastCwd) =>
        findSession(id, await envInsideClaude(command, env, lastCwd), lastCwd),
    },
    readTranscript,
  };
});

async function start(command: string, launch: Launch): Promise<Session> {
  const prepared = await prepareLaunch(command, launch);
  // Claude runs hooks outside its sandbox, and stops watching a folder that is deleted, so this is no temp folder.
  const scratch = new Scratch(join(stateFolder(launch.env), 'scratch'), launch.host.reaper);
  let session: TerminalSession | HeadlessSession | undefined;
  try {
    const hooks = await serveHooks(scratch, PID_VARIABLE, async (call) => session?.answer(call));
    const setup = { ...prepared, env: { ...prepared.env, ...hooks } };
    session = launch.terminal
      ? new TerminalSession(launch, setup, scratch)
      : new HeadlessSession(launch, setup, scratch);
    await session.ready();
    return session;
  } catch (error) {
    await (session?.stop() ?? scratch.remove());
    throw error;
  }
}
