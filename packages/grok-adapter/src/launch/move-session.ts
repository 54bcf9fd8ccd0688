import { existsSync, realpathSync } from 'node:fs';
import { hasFlag, type Launch } from 'hcom-grok/adapter';
import { forkSession, startStdioAgent } from '../session/stdio-agent.ts';
import { isSandbox } from './policy.ts';
import type { GrokLaunch } from './prepare.ts';

const real = (folder: string) => (existsSync(folder) ? realpathSync(folder) : folder);

/**
 * Grok resumes a session only in the folder where it began. For any other folder this has Grok copy the session
 * there, and returns what turns the launch into a resume of the copy.
 */
export async function moveSession(launch: GrokLaunch): Promise<Pick<Launch, 'origin' | 'args'> | undefined> {
  const { saved, program, workFolder, env, host, signal, args, parsedArgs } = launch;
  if (!saved || real(saved.cwd) === real(workFolder)) return;
  const client = await startStdioAgent(program, { cwd: launch.cwd, env, reaper: host.reaper, signal });
  const sessionId = await forkSession(client, saved, launch).finally(() => client.stop());
  // The copy must not leave its sandbox behind.
  const sandbox =
    isSandbox(saved.sandbox) && !hasFlag(parsedArgs, '--sandbox') ? [`--sandbox=${saved.sandbox}`] : [];
  return { origin: { type: 'resume', sessionId }, args: [...sandbox, ...args] };
}
