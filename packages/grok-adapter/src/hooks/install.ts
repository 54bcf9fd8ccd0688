import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Env, HcomError, messageOf, readText, writeAtomically } from 'hcom-grok/adapter';
import { defaultHome } from '../home.ts';
import { type HookState, hookFileText, judgeHookFile } from './hook-file.ts';

export interface HookStatus {
  path: string;
  state: HookState;
}

export function hookStatus(env: Env = process.env): HookStatus {
  const path = join(defaultHome(env), 'hooks', 'hcom.json');
  return { path, state: judgeHookFile(readText(path)) };
}

function change(env: Env, wanted: 'current' | 'missing', write: (path: string) => void): HookStatus {
  const { path, state } = hookStatus(env);
  if (state === 'foreign')
    throw new HcomError('conflict', `${path} holds hooks that are not hcom-grok's, so it was left alone.`, {
      fix: 'Rename it: Grok loads any name in that folder.',
    });
  try {
    if (state !== wanted) write(path);
  } catch (error) {
    throw new HcomError('launch', `Cannot change ${path}: ${messageOf(error)}.`, {
      fix: 'Make its folder writable.',
      cause: error,
    });
  }
  return { path, state: wanted };
}

/** Every launch does this. The hooks do nothing in a Grok that was started some other way. */
export const addHooks = (env: Env = process.env): HookStatus =>
  change(env, 'current', (path) => writeAtomically(path, hookFileText(), 0o644));

export const removeHooks = (env: Env = process.env): HookStatus => change(env, 'missing', rmSync);
