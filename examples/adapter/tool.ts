// An adapter for headless Codex, built on public entries alone. docs/adapters.md walks through it.
import {
  defineTool,
  type FlagTable,
  findProgram,
  flagRows,
  overChannel,
  parseArgs,
  type Tool,
  withRetrieval,
} from 'hcom-grok/adapter';
import { findSession, readTranscript } from './rollout.ts';
import { CHANNEL, startSession } from './session.ts';

const flags: FlagTable = {
  flags: [
    ...flagRows('--model,-m --sandbox,-s --ask-for-approval,-a', { value: 'required' }),
    // A resume that names one more folder keeps the earlier ones.
    ...flagRows('--add-dir', { value: 'required', merge: 'add' }),
    ...flagRows('--cd,-C', {
      value: 'required',
      refused: { reason: 'cannot be used: the launch chooses the folder', fix: 'Use the `cwd` option.' },
    }),
  ],
};

/** Another process makes the same tool again by importing this module, so the factory is its default export. */
export default defineTool(import.meta.url, ({ command = 'codex' }: { command?: string } = {}): Tool => {
  const locate: Tool['locate'] = (env) =>
    findProgram(command, env, 'Install Codex (npm install -g @openai/codex), or add its folder to PATH.');
  return {
    name: 'mini-codex',
    headless: true,
    flags,
    // A body that the model has no room for goes as a pointer, and the agent reads it in parts.
    strategies: [withRetrieval('auto', [overChannel(CHANNEL)])],
    locate,
    start: async (launch) => startSession(locate(launch.env), parseArgs(flags, launch.args), launch),
    sessions: { find: findSession },
    readTranscript,
  };
});
