import { type AcpConnection, type Env, Scratch, serveHooks, tempFolder } from 'hcom-grok/adapter';
import { type HookPayload, parseHook, SHELL_MARK } from '../hooks/payload.ts';
import type { GrokLaunch } from '../launch/prepare.ts';
import { Leader } from './leader.ts';

/** What runs beside a terminal: the relay for its hooks, and its leader if it attaches. */
export interface Helpers {
  /** The terminal's whole environment. */
  env: Env;
  scratch: Scratch;
  leader: Leader | undefined;
  end(): Promise<void>;
}

export interface HelperListener {
  onHook(hook: HookPayload): Promise<object | undefined>;
  onLeaderDeath(): void;
  onRewrite(what: string): () => void;
  onClient(client: AcpConnection | undefined): void;
}

/** `listener` gives undefined until the terminal has started. If this throws, it leaves nothing running. */
export async function startHelpers(
  launch: GrokLaunch,
  listener: () => HelperListener | undefined,
): Promise<Helpers> {
  const scratch = new Scratch(tempFolder(launch.env), launch.host.reaper);
  let leader: Leader | undefined;
  const end = async () => {
    await leader?.stop();
    await scratch.remove();
  };
  try {
    const hooks = await serveHooks(scratch, SHELL_MARK, async (call) => {
      const hook = parseHook(call);
      return hook && listener()?.onHook(hook);
    });
    const env = { ...launch.env, ...hooks };
    if (launch.mode.kind === 'attach')
      leader = new Leader(launch, env, scratch, {
        rewriting: (what) => listener()?.onRewrite(what) ?? (() => {}),
        died: () => listener()?.onLeaderDeath(),
        connected: (client) => listener()?.onClient(client),
      });
    await leader?.start();
    return { env, scratch, leader, end };
  } catch (error) {
    await end();
    throw error;
  }
}
