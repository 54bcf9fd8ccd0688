import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import {
  abortable,
  type Child,
  type Exit,
  HcomError,
  type ProcessOptions,
  requireLazily,
  signalGroup,
  startChild,
  within,
} from 'hcom-grok/adapter';
import { Link } from './link.ts';

export interface AppServer {
  connect(): Promise<Link>;
  /** Gives up on a step of the launch if the server dies or stalls. */
  during<T>(phase: string, work: Promise<T>): Promise<T>;
  readonly exited: Promise<Exit>;
  stop(): Promise<void>;
}

const PHASE_MS = 30_000;
const INSIST_MS = 100;

/**
 * Starts an app-server that serves this agent alone, on a loopback port behind a token. On a Unix socket it
 * would leave files in a shared folder whenever it is killed.
 */
export async function startAppServer(
  program: string,
  args: readonly string[],
  options: ProcessOptions & { signal: AbortSignal },
): Promise<AppServer> {
  const { WebSocket }: typeof import('ws') = requireLazily('ws');
  const token = randomUUID();
  const digest = createHash('sha256').update(token).digest('hex');
  const listen = ['--listen=ws://127.0.0.1:0', '--ws-auth=capability-token', `--ws-token-sha256=${digest}`];
  const child = startChild(program, ['app-server', ...listen, ...args], options);
  const { exited } = child;
  const address = addressOf(child);

  const server: AppServer = {
    exited,
    async connect() {
      const headers = { authorization: `Bearer ${token}` };
      const client = new WebSocket(await address, { headers, perMessageDeflate: false, maxPayload: 0 });
      const link = new Link(client);
      await once(client, 'open');
      return link;
    },
    async during(phase, work) {
      const died = exited.then(({ code, reason }) => {
        throw new HcomError('launch', `Codex ended while ${phase}: ${reason || `exit code ${code}`}`);
      });
      const done = work.then((value) => ({ value }));
      const result = await abortable(within(PHASE_MS, Promise.race([done, died])), options.signal);
      if (result) return result.value;
      throw new HcomError(
        'timeout',
        `Codex stalled while ${phase}: ${child.stderrTail() || 'it printed nothing'}`,
      );
    },
    async stop() {
      const { pid } = child.process;
      const stopping = child.stop();
      // At the first signal it only waits for its turn to end.
      if (!(await within(INSIST_MS, exited)) && pid !== undefined) signalGroup(pid, 'SIGTERM');
      await stopping;
    },
  };
  try {
    await server.during('starting its app-server', address);
    return server;
  } catch (error) {
    await server.stop();
    throw error;
  }
}

/** The server prints its address once it listens. */
function addressOf({ process }: Child): Promise<string> {
  process.stdout.resume();
  return new Promise((resolve) => {
    let printed = '';
    const read = (chunk: string) => {
      printed += chunk;
      const address = /ws:\/\/127\.0\.0\.1:[1-9]\d*(?=\D)/.exec(printed)?.[0];
      if (!address) return;
      process.stderr.off('data', read);
      resolve(address);
    };
    process.stderr.on('data', read);
  });
}
