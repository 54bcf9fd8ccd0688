import { HcomError } from '@hcom-grok/core';

/** What only a person can get Claude past. */
export type Obstacle = 'trust' | 'login';

export function readObstacle(screen: string): Obstacle | undefined {
  if (/Yes, I trust this folder/.test(screen)) return 'trust';
  if (/Select login method|Choose the text style/.test(screen)) return 'login';
}

export const obstacleError = (obstacle: Obstacle, cwd: string): HcomError =>
  obstacle === 'trust'
    ? new HcomError('launch', `Claude Code does not trust ${cwd} yet.`, {
        fix: 'Run `claude` there once, and answer its trust question.',
      })
    : new HcomError('launch', 'Claude Code wants a login.', { fix: 'Run `claude` once, and log in.' });
