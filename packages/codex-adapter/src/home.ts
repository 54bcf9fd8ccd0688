import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { type Env, findProgram, logError, parseJson, probe } from 'hcom-grok/adapter';
import * as v from 'valibot';
import { HELLO } from './server/protocol.ts';

const defaultHome = (env: Env): string => resolve(env.CODEX_HOME || join(env.HOME || homedir(), '.codex'));

export const findCodex = (command: string, env: Env): string =>
  findProgram(command, env, 'Install Codex (npm install -g @openai/codex), or add its folder to PATH.');

const Greeting = v.object({ result: v.object({ codexHome: v.string() }) });
const ANSWER = /^.*"id":"home".*\n/m;

/** Asks Codex for its home, since `codex` may be a wrapper that chooses it. */
export async function codexHome(command: string, env: Env, cwd?: string): Promise<string> {
  const request = `${JSON.stringify({ id: 'home', method: 'initialize', params: HELLO })}\n`;
  const ask = async () =>
    probe(findCodex(command, env), ['app-server'], { env, cwd, exchange: { request, answer: ANSWER } });
  const printed = (await ask().catch(logError('asking Codex for its home'))) ?? '';
  return parseJson(Greeting, ANSWER.exec(printed)?.[0] ?? '')?.result.codexHome ?? defaultHome(env);
}
