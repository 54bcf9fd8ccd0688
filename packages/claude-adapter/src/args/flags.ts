import { type FlagTable, flagRows, mergeArgs, type Refusal, refusedSubcommands } from 'hcom-grok/adapter';

/** Claude prints and exits, or the session runs somewhere else. */
const ELSEWHERE: Refusal = {
  reason: 'leaves Claude Code no session here that could take mail',
  fix: 'Leave it out. For an agent with no terminal, launch with --headless, then use `ask`.',
};
const UNOBSERVABLE: Refusal = {
  reason: 'turns off the hooks or the transcript that mail depends on',
  fix: 'Leave it out.',
};

export const FLAGS: FlagTable = {
  flags: [
    ...flagRows(
      `--agent --agents --autocompact --debug-file --effort --fallback-model --max-budget-usd --max-turns --model
       --permission-prompts --permission-prompt-tool --plugin-dir --plugin-url
       --remote-control-session-name-prefix --setting-sources --settings --system-prompt-snapshot --json-schema`,
      { value: 'required' },
    ),
    ...flagRows('--add-dir --allowedTools,--allowed-tools --betas --mcp-config --tools', { value: 'list' }),
    ...flagRows('--disallowedTools,--disallowed-tools', { value: 'list', merge: 'add' }),
    ...flagRows('--debug,-d --prompt-suggestions --remote-control', { value: 'optional' }),
    ...flagRows(
      `--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --brief
       --disable-slash-commands --exclude-dynamic-system-prompt-sections --forward-subagent-text --ide
       --include-hook-events --include-partial-messages --replay-user-messages --restricted --strict-mcp-config
       --verbose`,
      { value: 'none' },
    ),

    ...flagRows('--permission-mode', { value: 'required', sets: ['permissions'] }),
    ...flagRows('--dangerously-skip-permissions', { value: 'none', sets: ['permissions'] }),
    ...flagRows('--system-prompt --system-prompt-file', { value: 'required', sets: ['system prompt'] }),
    ...flagRows('--append-system-prompt --append-system-prompt-file', {
      value: 'required',
      sets: ['appended prompt'],
    }),
    ...flagRows('--chrome --no-chrome', { value: 'none', sets: ['chrome'] }),

    ...flagRows('--name,-n', { value: 'required', lifetime: 'launch' }),
    ...flagRows('--file', { value: 'list', lifetime: 'launch' }),
    ...flagRows('--session-id', { value: 'required', lifetime: 'session' }),
    ...flagRows('--from-pr --resume,-r --teleport --worktree,-w', { value: 'optional', lifetime: 'session' }),
    ...flagRows('--continue,-c --fork-session', { value: 'none', lifetime: 'session' }),

    ...flagRows('--environment --input-format --output-format', { value: 'required', refused: ELSEWHERE }),
    ...flagRows('--cloud', { value: 'optional', refused: ELSEWHERE }),
    ...flagRows('--background,--bg --desktop --help,-h --print,-p --tmux --version,-v', {
      value: 'none',
      refused: ELSEWHERE,
    }),
    ...flagRows('--bare --no-session-persistence --safe-mode', { value: 'none', refused: UNOBSERVABLE }),
  ],
  dashValues: true,
  subcommands: refusedSubcommands(
    `accept-program agents attach auth auto-mode doctor gateway import install logs mcp plugin plugins purge
     respawn rm setup-token stop kill ultrareview update upgrade`,
    (name) => ({
      reason: 'is a Claude Code subcommand, which opens no session that could take mail',
      fix: `Run \`claude ${name}\` yourself.`,
    }),
  ),
};

/** The arguments for a resume or a fork: what still applies of `saved`, then `next`. They name no session. */
export const mergeResumeArgs = (saved: readonly string[], next: readonly string[]): string[] =>
  mergeArgs(FLAGS, saved, next);
