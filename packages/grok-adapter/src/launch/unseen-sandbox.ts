import type { Screen } from 'hcom-grok/adapter';
import { findSession } from '../records/saved-session.ts';
import { isSandbox } from './policy.ts';

/**
 * Grok turned out to run in a sandbox that no file of its own names, as when a wrapper or macOS's managed
 * preferences set one. The launch has been undone, and is made again on a route that works there.
 */
export class UnseenSandbox extends Error {
  readonly profile: string;

  constructor(profile: string) {
    super(`the sandbox "${profile}" applies`);
    this.profile = profile;
  }
}

export function unseenSandbox(sessionId: string, home: string): UnseenSandbox | undefined {
  const profile = findSession(sessionId, home)?.sandbox;
  return profile && isSandbox(profile) ? new UnseenSandbox(profile) : undefined;
}

/** A terminal prints this before it draws, and so before it runs any first prompt. */
export function announcedSandbox({ rows }: Screen): UnseenSandbox | undefined {
  const profile = /sandbox profile '(.+?)' was requested, so leader mode is off/.exec(rows.join(''))?.[1];
  return profile ? new UnseenSandbox(profile) : undefined;
}
