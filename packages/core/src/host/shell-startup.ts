import { join } from 'node:path';
import { shellQuote } from '../process/child.ts';
import type { Env } from '../settings.ts';
import { writeAtomically } from '../util/files.ts';

// Tools run the user's start-up files, which may reset PATH or put another hcom-grok first. Every bash reads
// $BASH_ENV and every zsh reads $ZDOTDIR/.zshenv, so ours go there, and each runs the user's own in turn.

const SAVED = { BASH_ENV: 'HCOM_GROK_USER_BASH_ENV', ZDOTDIR: 'HCOM_GROK_USER_ZDOTDIR' } as const;

/** For a tool that passes on only the variables that it is told to. */
export const SHELL_STARTUP_VARIABLES: readonly string[] = [...Object.entries(SAVED).flat(), 'SHLVL'];

/** The environment in which any bash or zsh finds the `hcom-grok` that is in this folder. */
export function withShellStartup(env: Env, folder: string): Env {
  const quoted = shellQuote(folder);
  const ours = [
    `case $PATH in ${quoted}:*) ;; *) PATH=${quoted}:$PATH ;; esac`,
    // Some start-up files run after this one, and a function outranks whatever they do to PATH.
    `function hcom-grok { ${quoted}/hcom-grok "$@"; }`,
  ];
  const bash = [`if [ -r "\${${SAVED.BASH_ENV}:-}" ]; then . "$${SAVED.BASH_ENV}"; fi`, ...ours];
  const usersZshenv = `"\${ZDOTDIR:-$HOME}/.zshenv"`;
  const zsh = [
    `if [ -n "\${${SAVED.ZDOTDIR}:-}" ]; then ZDOTDIR=$${SAVED.ZDOTDIR}; else unset ZDOTDIR; fi`,
    `if [ -r ${usersZshenv} ]; then . ${usersZshenv}; fi`,
    ...ours,
  ];
  writeAtomically(join(folder, '.bashenv'), `${bash.join('\n')}\n`);
  writeAtomically(join(folder, '.zshenv'), `${zsh.join('\n')}\n`);
  return {
    ...env,
    [SAVED.BASH_ENV]: env.BASH_ENV ?? '',
    [SAVED.ZDOTDIR]: env.ZDOTDIR ?? '',
    // Bash expands this value.
    BASH_ENV: join(folder, '.bashenv').replace(/[$`\\]/g, '\\$&'),
    ZDOTDIR: folder,
    // A top-level bash whose input is a socket takes itself for a remote login, and skips $BASH_ENV.
    SHLVL: Number(env.SHLVL) > 0 ? env.SHLVL : '1',
  };
}

/** The environment with the user's own values again. */
export function withoutShellStartup(env: Env): Env {
  const restored = Object.entries(SAVED).flatMap(([name, saved]) =>
    env[saved] === undefined
      ? []
      : [
          [name, env[saved] || undefined],
          [saved, undefined],
        ],
  );
  return { ...env, ...Object.fromEntries(restored) };
}
