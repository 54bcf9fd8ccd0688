import type { Env } from '../settings.ts';

/** Set on what a host starts, so that its reaper can recognise their commands. */
export const REAPER_MARK = 'HCOM_GROK_REAPER';
/** `1` on a host that must outlive the agent whose command started it. */
export const DETACHED_MARK = 'HCOM_GROK_APART';

export const detachedEnv = (env: Env): Env => ({ ...env, [REAPER_MARK]: undefined, [DETACHED_MARK]: '1' });
