import { statSync } from 'node:fs';
import { HcomError, lastWords } from '../errors.ts';
import type { Env } from '../settings.ts';
import { within } from '../util/waiting.ts';
import { type Child, startChild } from './child.ts';

export interface ProbeOptions {
  env: Env;
  /**
   * The folder to run in, since a wrapper may act on it. This process's folder is used by default, and if the
   * given one is gone.
   */
  cwd?: string;
  /** For a program that serves requests: what to send it, and what its answer looks like. */
  exchange?: { request: string; answer: RegExp };
}

const PATIENCE_MS = 20_000;
/** Long enough for the launches of one fleet to share an answer. */
const FRESH_MS = 5000;
/** These differ for each agent, and a tool's answer does not depend on them. */
const AGENTS_OWN = /^(HCOM_GROK_.*|PATH|BASH_ENV|ZDOTDIR)$/;

const answers = new Map<string, Promise<string>>();

/** What a tool prints about itself. It rejects if the tool stalls, or fails and prints nothing. */
export function probe(program: string, args: readonly string[], options: ProbeOptions): Promise<string> {
  const { env, exchange } = options;
  const cwd = options.cwd && statSync(options.cwd, { throwIfNoEntry: false }) ? options.cwd : '.';
  const shared = Object.entries(env).filter(([name, value]) => value !== undefined && !AGENTS_OWN.test(name));
  const key = JSON.stringify([program, statSync(program).mtimeMs, args, cwd, shared.sort()]);
  const known = answers.get(key);
  if (known) return known;

  const child = startChild(program, args, { cwd, env, reaper: { watch: () => () => {} } });
  const answer = read(child, `\`${[program, ...args].join(' ')}\``, exchange).finally(() => child.stop());
  const forget = () => answers.delete(key);
  answers.set(key, answer);
  answer.then(() => setTimeout(forget, FRESH_MS).unref(), forget);
  return answer;
}

async function read(child: Child, command: string, exchange: ProbeOptions['exchange']): Promise<string> {
  const { stdin, stdout } = child.process;
  let printed = '';
  const answered = new Promise<'answered'>((resolve) => {
    stdout.setEncoding('utf8').on('data', (chunk: string) => {
      printed += chunk;
      if (exchange?.answer.test(printed)) resolve('answered');
    });
  });
  if (exchange) stdin.write(exchange.request);
  else stdin.end();
  const ending = await within(PATIENCE_MS, Promise.race([answered, child.exited]));
  const fix = 'Check that it works in a terminal, or install it again.';
  if (!ending)
    throw new HcomError('timeout', lastWords(`${command} stalled. ${child.stderrTail()}`), { fix });
  if (ending === 'answered' || ending.code === 0 || printed) return printed;
  throw new HcomError('launch', `${command} failed: ${ending.reason || `exit code ${ending.code}`}.`, {
    fix,
  });
}

export const probeVersion = async (program: string, options: ProbeOptions): Promise<string | undefined> =>
  /\d+\.\d+\.\d+/.exec(await probe(program, ['--version'], options))?.[0];

export const compareVersions = (a: string, b: string): number => a.localeCompare(b, 'en', { numeric: true });
