export const HOST_LOST = 'its host ended without notice';

/**
 * A member's `reason` begins with this once the loss of its host has been published. The earlier reason follows
 * it, because a host that was only cut off comes back, and does not write that reason again.
 */
export const LOST_MARK = `${HOST_LOST}\n`;

export const hasLostMark = (reason: string | null): boolean => reason?.startsWith(LOST_MARK) === true;

export const withLostMark = (reason: string | null): string => LOST_MARK + (reason ?? '');

export const withoutLostMark = (reason: string | null): string | null =>
  hasLostMark(reason) ? reason?.slice(LOST_MARK.length) || null : reason;
