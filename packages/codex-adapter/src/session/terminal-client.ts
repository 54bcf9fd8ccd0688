import { HcomError, type Launch, lastWords, logError, Pty, type Session } from 'hcom-grok/adapter';
import type { ArgsPlan } from '../launch/plan.ts';
import type { AppServer } from '../server/app-server.ts';
import { openRelay, type Relay } from '../server/relay.ts';
import { Bridge } from './bridge.ts';
import type { Driver } from './driver.ts';

/** The client that drives the app-server: the TUI, or this process. */
export type Client = Pick<Session, 'exited' | 'stop' | 'screen'>;

const OBSTACLE = /Trust this folder\?|Sign in with ChatGPT/;
const OBSTACLE_MS = 20_000;

export async function terminalClient(
  program: string,
  launch: Launch,
  plan: ArgsPlan,
  server: AppServer,
  driver: Driver,
): Promise<Client> {
  const { host, terminal } = launch;
  const relay = await openRelay(launch.env, async (tui) => {
    tui.on('error', logError("connected to Codex's TUI")).pause();
    try {
      new Bridge(tui, await server.connect(), driver);
      tui.resume();
    } catch (error) {
      logError("joining Codex's TUI to its app-server")(error);
      tui.terminate();
    }
  });
  host.hold({
    status: 'starting',
    reason: 'Codex has not opened a conversation, and may be asking for a login or for trust in the folder',
  });
  let tui: Pty | undefined;
  try {
    tui = new Pty(program, [...relay.args, ...plan.tui], {
      cwd: plan.cwd,
      env: relay.env,
      reaper: host.reaper,
      user: typeof terminal === 'object' ? terminal : undefined,
      onKey: () => host.keyPressed(),
    });
    if (terminal === 'hidden') await server.during('opening its TUI', refuseObstacles(tui, driver, plan.cwd));
    return clientOf(tui, relay);
  } catch (error) {
    await tui?.stop();
    relay.close();
    throw error;
  }
}

function clientOf(tui: Pty, relay: Relay): Client {
  const exited = tui.exited.then(async (exit) => {
    relay.close();
    if (exit.code === 0 || exit.reason) return exit;
    return { ...exit, reason: lastWords(await tui.text()) };
  });
  return { exited, stop: () => tui.stop(), screen: () => tui.text() };
}

/** Nobody sits at a hidden terminal, so a question that only a person may answer ends the launch. */
async function refuseObstacles(tui: Pty, driver: Driver, cwd: string): Promise<void> {
  const found = await tui.until(
    ({ rows }) => driver.thread ?? OBSTACLE.exec(rows.join('\n'))?.[0],
    OBSTACLE_MS,
  );
  if (typeof found === 'string')
    throw new HcomError('launch', `Codex shows "${found}", which is for a person.`, {
      fix: `Run \`codex\` in ${cwd} once, and answer it.`,
    });
}
