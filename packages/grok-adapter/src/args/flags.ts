import { type FlagTable, flagRows, mergeArgs, type Refusal, refusedSubcommands } from 'hcom-grok/adapter';

const ONE_SHOT: Refusal = {
  reason: 'makes Grok exit after one turn, so it could never take mail',
  fix: 'Launch with --headless, then use `ask`.',
};
const printsAndExits = (name: string): Refusal => ({
  reason: 'makes Grok print and exit, so it could never take mail',
  fix: `Run \`grok ${name}\` yourself.`,
});
const FOREIGN_LEADER: Refusal = {
  reason: 'would run the agent in a process that is not ours, where it has no name',
  fix: 'Leave it out.',
};

/** The top-level flags of Grok 1.0.5 to 1.0.41, with those that `--help` hides. */
export const FLAGS: FlagTable = {
  flags: [
    ...flagRows(
      `--agent --agents --client-identifier --compaction-detail --compaction-mode --debug-file
       --hunk-tracker-mode --installer --json-schema --max-turns --model,-m --output-format
       --reasoning-effort,--effort --rules,--append-system-prompt --storage-mode
       --system-prompt-override,--system-prompt --tools`,
      { value: 'required' },
    ),
    ...flagRows(
      `--debug --disable-web-search --fs-read --fs-write --include-partial-messages --log-sampling
       --no-alt-screen --no-ask-user --no-auto-update --no-leader --no-plan --no-subagents --oauth --terminal
       --todo-gate --trust,--trust-folder`,
      { value: 'none' },
    ),
    ...flagRows('--allow,--allowedTools', { value: 'required', merge: 'add-to-defaults' }),
    ...flagRows('--deny,--disallowedTools', { value: 'required', merge: 'add' }),
    ...flagRows('--disallowed-tools', { value: 'required', merge: 'union' }),
    ...flagRows('--sandbox', { value: 'required', merge: 'fixed' }),

    // Grok rejects most of these rivals together. Given both permission flags, it ignores one.
    ...flagRows('--always-approve,--yolo,--dangerously-skip-permissions', {
      value: 'none',
      sets: ['permissions'],
    }),
    ...flagRows('--permission-mode', { value: 'required', sets: ['permissions'] }),
    ...flagRows('--background-wait-timeout', { value: 'required', sets: ['background wait'] }),
    ...flagRows('--no-wait-for-background', { value: 'none', sets: ['background wait'] }),
    ...flagRows('--experimental-memory --no-memory', { value: 'none', sets: ['memory'] }),
    ...flagRows('--fullscreen --minimal', { value: 'none', sets: ['screen'] }),

    ...flagRows('--cwd', { value: 'required', lifetime: 'launch' }),
    ...flagRows('--force-login --restore-code --verbatim', { value: 'none', lifetime: 'launch' }),
    ...flagRows('--resume,-r --worktree,-w', { value: 'optional', lifetime: 'session' }),
    ...flagRows('--load --session-id,-s --worktree-ref,--ref', { value: 'required', lifetime: 'session' }),
    ...flagRows('--continue,-c --fork-session', { value: 'none', lifetime: 'session' }),

    ...flagRows('--single,-p,--print --prompt-file --prompt-json', { value: 'required', refused: ONE_SHOT }),
    ...flagRows('--memory-flush', { value: 'none', refused: ONE_SHOT }),
    ...flagRows('--help,-h', { value: 'none', refused: printsAndExits('--help') }),
    ...flagRows('--version,-v,-V', { value: 'none', refused: printsAndExits('--version') }),
    ...flagRows('--leader', { value: 'none', refused: FOREIGN_LEADER }),
    ...flagRows('--leader-socket', { value: 'required', refused: FOREIGN_LEADER }),
  ],
  // A flag of a later version may be a restriction, so the config's copy is kept too.
  unknown: 'add-to-defaults',
  subcommands: refusedSubcommands(
    `agent clone completions cursor-worker dashboard disk-usage doctor du export help inspect leader login logout
     mcp memory models plugin sessions setup share trace update usage v version workspace worktree wrap`,
    (name) => ({
      reason: 'is a Grok subcommand, which opens no session that could take mail',
      fix: `Run \`grok ${name}\` yourself, or use --headless for an agent with no terminal.`,
    }),
  ),
};

/** The arguments for a resume or a fork: what still applies of `saved`, then `next`. They name no session. */
export const mergeResumeArgs = (saved: readonly string[], next: readonly string[]): string[] =>
  mergeArgs(FLAGS, saved, next);
