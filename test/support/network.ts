import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** A way to the server that a test can cut, with no word to either end. */
export interface Link {
  url: string;
  cut(): void;
  heal(): void;
  close(): void;
}

type Side = 'client' | 'server';

/** A TCP proxy on loopback. While it is cut, bytes and hang-ups wait, as they do in a partition. */
export async function proxyTo(url: string, { delayMs = 0 } = {}) {
  const target = new URL(url);
  const sockets = new Set<Socket>();
  let held: (() => void)[] | undefined;
  let trap: ((side: Side, text: string) => 'pass' | 'swallow' | 'reset') | undefined;
  const travel = (step: () => void) => (delayMs > 0 ? void setTimeout(step, delayMs) : step());
  const pass = (step: () => void) => (held ? void held.push(step) : travel(step));

  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const upstream = connect({
      host: target.hostname,
      port: Number(target.port),
      allowHalfOpen: true,
      noDelay: true,
    });
    let deaf = false;
    const carry = (side: Side, from: Socket, to: Socket) => {
      sockets.add(from);
      from.on('data', (bytes) => {
        const verdict = deaf && side === 'server' ? 'reset' : trap?.(side, bytes.toString('latin1'));
        deaf ||= verdict === 'swallow';
        if (verdict === 'reset') for (const socket of [from, to]) socket.destroy();
        else pass(() => to.write(bytes));
      });
      for (const event of ['end', 'close']) from.on(event, () => pass(() => to.end()));
      from.on('error', () => {}).on('close', () => sockets.delete(from));
    };
    carry('client', client, upstream);
    carry('server', upstream, client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const reset = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: Object.assign(new URL(url), { port: (server.address() as AddressInfo).port }).href,
    cut() {
      held ??= [];
    },
    heal() {
      const steps = held ?? [];
      held = undefined;
      for (const step of steps) step();
    },
    /** Breaks every connection. */
    reset,
    /** Judges each chunk. `swallow` passes it on, and breaks the connection in place of the answer. */
    trap(judge: typeof trap) {
      trap = judge;
    },
    close() {
      server.close();
      reset();
    },
  };
}

export const canMakeNamespaces = (): boolean =>
  spawnSync('unshare', [
    '--net',
    'sh',
    '-c',
    'ip link add one type veth peer name two && nft add table inet t',
  ]).status === 0;

/** A network namespace with only loopback. It has no name, and ends with this process at the latest. */
export async function createNamespace() {
  const holder = spawn('unshare', ['--net', 'sh', '-c', 'ip link set lo up && echo up && exec cat']);
  await once(holder.stdout, 'data');
  const enter = ['nsenter', `--net=/proc/${holder.pid}/ns/net`];
  const run = (script: string) => void execFileSync('env', [...enter, 'sh', '-ec', script]);
  return { pid: holder.pid, enter, run, close: () => void holder.stdin.end() };
}

type Namespace = Awaited<ReturnType<typeof createNamespace>>;

export const SERVER_ADDRESS = '10.77.0.1';

/** A namespace for the server, with a bridge to which hosts are wired. */
export async function createServerNamespace(): Promise<Namespace> {
  const namespace = await createNamespace();
  namespace.run(`ip link add lan type bridge; ip addr add ${SERVER_ADDRESS}/24 dev lan; ip link set lan up`);
  return namespace;
}

/** Wires a host to the server. A cut drops packets as they arrive at either end, so neither is told. */
export function wire(server: Namespace, host: Namespace, number: number, url: string): Link {
  const address = `10.77.0.${number + 2}`;
  server.run(
    `ip link add h${number} type veth peer name eth0 netns ${host.pid}; ip link set h${number} master lan up`,
  );
  host.run(`ip addr add ${address}/24 dev eth0; ip link set eth0 up`);
  const table = `table inet cut${number}`;
  const drop = (source: string) =>
    `nft 'add ${table} { chain in { type filter hook input priority 0; ip saddr ${source} drop; }; }'`;
  return {
    url,
    cut() {
      server.run(drop(address));
      host.run(drop(SERVER_ADDRESS));
    },
    heal() {
      for (const namespace of [server, host]) namespace.run(`nft delete ${table}`);
    },
    close: host.close,
  };
}
