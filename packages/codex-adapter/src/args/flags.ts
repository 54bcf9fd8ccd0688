import {
  type Flag,
  type FlagTable,
  flagRows,
  mergeArgs,
  type Refusal,
  refusedSubcommands,
} from 'hcom-grok/adapter';
import { BYPASS, settingsOf } from './settings-of.ts';

const ELSEWHERE: Refusal = {
  reason: 'cannot be used: hcom-grok runs Codex on an app-server of its own',
  fix: 'Leave it out.',
};
const NO_WORKTREE: Refusal = {
  reason: 'cannot be used: Codex makes no worktree on an app-server',
  fix: 'Run `git worktree add`, and launch there.',
};
const startsNoAgent = (word: string): Refusal => ({
  reason: 'starts no agent that can take mail',
  fix: `Run \`codex ${word}\` yourself.`,
});

/** A flag that stands for config keys replaces any older flag that sets one of them. */
const settingConfig = (flag: Flag): Flag => ({
  ...flag,
  // A named set of permissions stands in place of a sandbox mode.
  sets: (value) =>
    settingsOf({ name: flag.name, values: [value] }).map(([key]) =>
      key === 'default_permissions' ? 'sandbox_mode' : key,
    ),
});

/** The app-server has no setting that stands for these, so a headless agent cannot take them. */
export const TERMINAL_ONLY: readonly Flag[] = [
  ...flagRows('--last --all --include-non-interactive', { value: 'none', lifetime: 'launch' }),
  ...flagRows('--oss --dangerously-bypass-hook-trust', { value: 'none' }),
  ...flagRows('--local-provider', { value: 'required' }),
];

export const FLAGS: FlagTable = {
  flags: [
    ...[
      ...flagRows('--config,-c --enable --disable --model,-m --sandbox,-s --ask-for-approval,-a', {
        value: 'required',
      }),
      ...flagRows(`--approve-for-me ${BYPASS},--yolo --search`, { value: 'none' }),
    ].map(settingConfig),
    ...flagRows('--profile,-p', { value: 'required' }),
    ...flagRows('--add-dir', { value: 'required', merge: 'add' }),
    ...flagRows('--strict-config --no-alt-screen --no-daemon', { value: 'none' }),
    ...flagRows('--cd,-C', { value: 'required', lifetime: 'launch' }),
    ...flagRows('--image,-i', { value: 'list', lifetime: 'launch' }),
    ...TERMINAL_ONLY,

    ...flagRows('--remote --remote-auth-token-env --env', { value: 'required', refused: ELSEWHERE }),
    ...flagRows('--cloud', { value: 'none', refused: ELSEWHERE }),
    ...flagRows('--worktree', { value: 'none', refused: NO_WORKTREE }),
    ...flagRows('--help,-h', { value: 'none', refused: startsNoAgent('--help') }),
    ...flagRows('--version,-V', { value: 'none', refused: startsNoAgent('--version') }),
  ],
  attachValues: true,
  subcommands: {
    resume: 'session',
    fork: 'session',
    ...refusedSubcommands(
      `agents exec e review login logout mcp plugin app-server remote-control completion update doctor sandbox
       debug queue archive delete migrate-rollouts migrate-nfs-db unarchive exec-server features help`,
      startsNoAgent,
    ),
  },
};

/** The arguments for a resume or a fork: what still applies of `saved`, then `next`. They name no session. */
export const mergeResumeArgs = (saved: readonly string[], next: readonly string[]): string[] =>
  mergeArgs(FLAGS, saved, next);
