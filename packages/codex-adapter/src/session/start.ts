import { realpathSync, statSync } from 'node:fs';
import { HcomError, type Launch, type Session } from 'hcom-grok/adapter';
import { codexHome, findCodex } from '../home.ts';
import { planArgs } from '../launch/plan.ts';
import { publicSettings, readProfile } from '../launch/profile.ts';
import { tableOf } from '../launch/table.ts';
import { startAppServer } from '../server/app-server.ts';
import { Driver } from './driver.ts';
import { headlessClient } from './headless-client.ts';
import { terminalClient } from './terminal-client.ts';

export async function start(command: string, launch: Launch): Promise<Session> {
  const { env, primer, signal } = launch;
  const plan = planArgs(launch, realFolder);
  const { cwd } = plan;
  const program = findCodex(command, env);
  const profile =
    plan.profile === undefined ? {} : readProfile(await codexHome(command, env, cwd), plan.profile);
  const folders = [...plan.addedFolders, ...(launch.preapprove && !launch.server ? [launch.stateDir] : [])];
  const driver = new Driver(launch, cwd, { profile, flags: tableOf(plan.settings), folders, primer, env });

  const settings = [...publicSettings(profile), ...plan.settings].flatMap(([key, value]) => [
    '-c',
    `${key}=${value}`,
  ]);
  const server = await startAppServer(program, [...plan.server, ...settings], {
    cwd,
    env,
    reaper: launch.host.reaper,
    signal,
  });
  const starting = launch.terminal
    ? terminalClient(program, launch, plan, server, driver)
    : headlessClient(launch, plan, server, driver);
  const client = await starting.catch(async (error) => {
    await server.stop();
    driver.close();
    throw error;
  });

  const exited = Promise.race([client.exited, server.exited]).then(async (exit) => {
    await client.stop();
    await server.stop();
    await client.exited;
    driver.close();
    return exit;
  });
  return {
    exited,
    screen: client.screen,
    channels: () => driver.channels(),
    offer: (channel, text) => driver.offer(channel, text),
    interrupt: async () => driver.thread?.interrupt(),
    async stop() {
      await client.stop();
      await exited;
    },
  };
}

/** Codex trusts a folder by its real path, which is all that a plain `codex` sees of its own. */
function realFolder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(path);
  throw new HcomError('not-found', `The folder ${path} does not exist.`, {
    fix: 'Create it, or give --cd another.',
  });
}
