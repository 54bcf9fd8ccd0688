import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { logError } from '../log.ts';
import type { Env } from '../settings.ts';
import { shellQuote } from './child.ts';
import { listenOnFifo, writeToFifo } from './fifo.ts';
import type { Scratch } from './scratch.ts';

export interface HookCall {
  /** Parsed JSON, not yet checked in any other way. */
  payload: unknown;
  /** The hook's value of the variable by which its tool tells copies of itself apart. */
  mark: string;
}

const VARIABLE = 'HCOM_GROK_HOOK';

/**
 * A hook's whole command, for `sh -c`. Under a tool that we did not launch the variable is unset, and it does
 * nothing. The script is not written out here, because tools do their own `$` expansion on a hook's command.
 */
export const HOOK_COMMAND = `eval "\${${VARIABLE}:-}"`;

/**
 * Saves the hook's input, notifies the host, waits on a pipe of its own, and prints the answer if there is
 * one.
 */
const relayScript = (folder: string, markVariable: string) =>
  [
    `{ cd ${shellQuote(folder)} && [ -p calls ] && { mkfifo $$.done & cat >$$.in && wait $!; }; } 2>/dev/null || exit 0`,
    `{ printf '%s %.80s\\n' $$ "\${${markVariable}:-}" 1<>calls; read -r answer; } 0<>$$.done`,
    '[ -z "$answer" ] || exec cat $$.out',
    'exit 0',
  ].join('; ');

// A hook reads its answer at once; this only bounds how long the file stays.
const ANSWER_LIFE_MS = 30_000;

/**
 * Answers hooks until the scratch folder is removed, and returns what to add to the tool's environment. The
 * handler's result is printed by the hook; if it throws, nothing is.
 */
export async function serveHooks(
  scratch: Scratch,
  markVariable: string,
  handle: (call: HookCall) => Promise<object | undefined>,
): Promise<Env> {
  const folder = scratch.path;
  const answer = async (pid: string, mark: string) => {
    const file = (extension: string) => join(folder, `${pid}.${extension}`);
    const remove = (extension: string) => rmSync(file(extension), { force: true });
    let answered = false;
    try {
      const output = await handle({ payload: JSON.parse(readFileSync(file('in'), 'utf8')), mark });
      if (output) {
        remove('out');
        writeFileSync(file('out'), JSON.stringify(output), { flag: 'wx' });
        answered = true;
        setTimeout(remove, ANSWER_LIFE_MS, 'out').unref();
      }
    } finally {
      writeToFifo(file('done'), [answered ? 'yes' : '']);
      remove('in');
      remove('done');
    }
  };
  await scratch.keep('calls', async (path) => {
    const { socket } = await listenOnFifo(path, (line) => {
      const [, pid, mark = ''] = /^(\d+) (.*)$/.exec(line) ?? [];
      if (pid) answer(pid, mark).catch(logError('answering a hook'));
    });
    return () => socket.destroy();
  });
  return { [VARIABLE]: relayScript(folder, markVariable) };
}
