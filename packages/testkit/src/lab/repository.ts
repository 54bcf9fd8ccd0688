import type { Lab } from './lab.ts';
import { run } from './package-cache.ts';

/** Commits the project as it stands, since a worktree needs a commit. */
export async function makeRepository({ cwd, env }: Lab): Promise<void> {
  const commit = 'git -c user.name=lab -c user.email=user@lab.invalid commit --allow-empty -m start';
  await run('sh', ['-c', `git init && git add . && ${commit}`], { cwd, env });
}
