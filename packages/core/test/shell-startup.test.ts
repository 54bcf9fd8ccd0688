import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { createLab } from 'hcom-grok/testing';
import { expect, test } from 'vitest';
import { put, spoilShells, which } from '../../../test/support/machine.ts';
import { withoutShellStartup, withShellStartup } from '../src/host/shell-startup.ts';

const SHELLS = ['bash', 'zsh'].filter(which).flatMap((shell) => [
  [shell, '-c'],
  [shell, '-lc'],
]);

test.each(SHELLS)("%s %s finds our command, and still reads the user's own files", async (shell, flag) => {
  await using lab = await createLab();
  spoilShells(lab);
  const folder = join(lab.home, "it's $odd");
  put(join(folder, 'hcom-grok'), '#!/bin/sh\necho "ours: $1"', 0o755);
  const own = { BASH_ENV: put(join(lab.home, 'dots/.zshenv'), 'OWN=read'), ZDOTDIR: join(lab.home, 'dots') };
  const env = withShellStartup({ ...lab.env, ...own }, folder);
  expect(execFileSync(which(shell), [flag, 'hcom-grok "$OWN file"'], { env, encoding: 'utf8' })).toBe(
    'ours: read file\n',
  );
  expect(withoutShellStartup(env)).toEqual({ ...lab.env, ...own, SHLVL: '1' });
});
