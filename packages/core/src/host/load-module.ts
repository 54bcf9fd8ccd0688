import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import * as v from 'valibot';
import type { AckPolicy } from '../delivery/ack-policy.ts';
import type { DeliveryStrategy } from '../delivery/strategy.ts';
import { HcomError, lastWords, messageOf } from '../errors.ts';
import type { Tool } from '../tool.ts';
import { isFile } from '../util/files.ts';
import type { Reference } from './reference.ts';

/** One of the three things that a module can provide. */
export interface Kind<Value> {
  noun: string;
  /** The launch option that takes it. */
  option: string;
  /** What a value must have, for the error message. */
  needs: string;
  is(value: unknown): value is Value;
}

const Strategy = v.object({ name: v.string(), channels: v.array(v.string()), next: v.function() });

export const TOOL: Kind<Tool> = {
  noun: 'tool',
  option: 'tool',
  needs: '`name`, `start` and at least one of `strategies`',
  is: (value): value is Tool =>
    v.is(
      v.object({ name: v.string(), strategies: v.tupleWithRest([Strategy], Strategy), start: v.function() }),
      value,
    ),
};
export const STRATEGY: Kind<DeliveryStrategy> = {
  noun: 'strategy',
  option: 'strategy',
  needs: '`name`, `channels` and `next`',
  is: (value): value is DeliveryStrategy => v.is(Strategy, value),
};
export const ACK_POLICY: Kind<AckPolicy> = {
  noun: 'ack policy',
  option: 'ack',
  needs: '`name` and `judge`',
  is: (value): value is AckPolicy => v.is(v.object({ name: v.string(), judge: v.function() }), value),
};

/** A module's absolute path, which means the same in any process and any folder. */
export function modulePath(use: string): string {
  try {
    return use.startsWith('file:') ? fileURLToPath(use) : resolve(use);
  } catch (cause) {
    throw new HcomError('invalid', `${use} is not the URL of a file here.`, { fix: 'Give its path.', cause });
  }
}

/** Imports a module. Its default export is the value, or a function that makes the value from the options. */
export async function loadModule<Value>(kind: Kind<Value>, { use, options }: Reference): Promise<Value> {
  const path = modulePath(use);
  const subject = `The ${kind.noun} module ${path}`;
  if (!isFile(path))
    throw new HcomError('not-found', `${subject} does not exist.`, {
      fix: `Put it there, or give another \`${kind.option}\`.`,
    });
  let value: unknown;
  try {
    const { default: exported } = await import(/* @vite-ignore */ pathToFileURL(path).href);
    value = typeof exported === 'function' ? await exported(options) : exported;
  } catch (cause) {
    if (cause instanceof HcomError) throw cause;
    throw new HcomError(
      'config',
      `${subject} failed to load: ${lastWords(messageOf(cause)).replace(/\.$/, '')}.`,
      {
        fix: 'Correct it. It must run in plain Node.',
        cause,
      },
    );
  }
  if (kind.is(value)) return value;
  throw new HcomError('config', `${subject} exports no ${kind.noun}.`, {
    fix: `Its default export must be an object with ${kind.needs}, or a function that returns one.`,
  });
}
