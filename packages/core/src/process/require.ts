import { createRequire } from 'node:module';
import { codeOf, HcomError } from '../errors.ts';

/** Loads a heavy CommonJS dependency on first use, so that commands which never need it start faster. */
export function requireLazily<Module>(name: string): Module {
  try {
    return createRequire(import.meta.url)(name);
  } catch (error) {
    throw explainMissingModule(error);
  }
}

export const childProcess = (): typeof import('node:child_process') => requireLazily('node:child_process');

/** Code is loaded on first use, which in a long-lived process can come after an upgrade has removed it. */
export function explainMissingModule(error: unknown): unknown {
  if (!codeOf(error).endsWith('MODULE_NOT_FOUND')) return error;
  return new HcomError(
    'config',
    'A part of hcom-grok is missing, as when it is moved or upgraded while it runs.',
    {
      fix: 'Restart this program, or kill and resume the agent. If that does not help, install hcom-grok again.',
      cause: error,
    },
  );
}
