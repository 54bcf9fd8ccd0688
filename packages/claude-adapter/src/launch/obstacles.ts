import { HcomError } from 'hcom-grok/adapter';

/** What only a person can get Claude past. `dialog` is the title of any other question. */
export type Obstacle = 'trust' | 'login' | { dialog: string };

export function readObstacle(screen: string): Obstacle | undefined {
  if (/Yes, I trust this folder/.test(screen)) return 'trust';
  if (/Select login method|Choose the text style/.test(screen)) return 'login';
  const title = /^─+\n\s*(\S[^\n]*)\n.*enter to confirm/ims.exec(screen)?.[1];
  return title ? { dialog: title.trim() } : undefined;
}

export const describeObstacle = (obstacle: Obstacle): string =>
  typeof obstacle === 'string' ? `its ${obstacle} screen` : `the dialog "${obstacle.dialog}"`;

export function obstacleError(obstacle: Obstacle, cwd: string): HcomError {
  const error = (problem: string, fix: string) => new HcomError('launch', problem, { fix });
  if (obstacle === 'login') return error('Claude Code wants a login.', 'Run `claude` once, and log in.');
  if (obstacle === 'trust')
    return error(
      `Claude Code does not trust ${cwd} yet.`,
      'Run `claude` there once, and answer its trust question.',
    );
  return error(
    `Claude Code shows ${describeObstacle(obstacle)}, which is for a person.`,
    `Run \`claude\` in ${cwd} once, with the same flags, and answer it.`,
  );
}
