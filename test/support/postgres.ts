import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, chownSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';

const VERSIONS = '/usr/lib/postgresql';

export interface Server {
  url: string;
  password: string;
  /** Ends it with no checkpoint, so that the next start has to recover. */
  crash(): Promise<void>;
  start(): Promise<void>;
  close(): Promise<void>;
}

/** A throwaway server from Debian's `postgresql`. `enter` is a command that leads into a network namespace. */
export async function startServer({
  address = '127.0.0.1',
  enter = [] as string[],
  tls = false,
} = {}): Promise<Server> {
  const [version = ''] = readdirSync(VERSIONS).sort((a, b) => Number(b) - Number(a));
  const program = (name: string) => join(VERSIONS, version, 'bin', name);
  const folder = mkdtempSync(join(tmpdir(), 'postgres-'));
  const data = join(folder, 'data');
  const password = randomBytes(12).toString('hex');
  const url = `postgres://hcom:${password}@${address}:${await freePort()}/postgres`;
  // PostgreSQL refuses to run as root.
  const root = process.getuid?.() === 0;
  const unprivileged = root ? ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'] : [];
  if (root) chownSync(folder, 65534, 65534);
  const options = { cwd: folder, env: { PATH: process.env.PATH } };

  writeFileSync(join(folder, 'password'), password);
  const initdb = [program('initdb'), '-D', data, '-U', 'hcom', '--pwfile=password', '-A', 'scram-sha-256'];
  execFileSync('env', [...unprivileged, ...initdb, '-E', 'UTF8', '--no-locale', '--no-sync'], options);
  const settings = `listen_addresses = '${address}'\nport = ${new URL(url).port}\nunix_socket_directories = ''\nmax_connections = 300\n`;
  const selfSigned =
    'openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=db -keyout data/server.key -out data/server.crt';
  if (tls) execFileSync('env', [...unprivileged, ...selfSigned.split(' ')], { ...options, stdio: 'ignore' });
  appendFileSync(join(data, 'postgresql.conf'), `${settings}ssl = ${tls}\n`);
  appendFileSync(join(data, 'pg_hba.conf'), 'host all all samenet scram-sha-256\n');

  let crash = async () => {};
  const start = async () => {
    const command = [...enter, ...unprivileged, program('postgres'), '-D', data];
    const server = spawn('env', command, { ...options, stdio: 'ignore' });
    const exited = once(server, 'exit');
    crash = async () => {
      server.kill('SIGQUIT');
      await exited;
    };
    const probe = [...enter, program('pg_isready'), '-h', address, '-p', new URL(url).port];
    while ((await once(spawn('env', probe, { ...options, stdio: 'ignore' }), 'exit'))[0] !== 0) {
      if (server.exitCode !== null) throw new Error(`PostgreSQL ended with code ${server.exitCode}.`);
      await sleep(50);
    }
  };
  await start();
  const close = async () => {
    await crash();
    rmSync(folder, { recursive: true, force: true });
  };
  return { url, password, start, crash: () => crash(), close };
}

/** Returns the URL of a new, empty database on that server. */
export async function createDatabase(server: string, options = ''): Promise<string> {
  const name = `bus_${randomBytes(6).toString('hex')}`;
  const client = new pg.Client(server);
  await client.connect();
  await client.query(`create database ${name} ${options}`).finally(() => client.end());
  return new URL(name, server).href;
}

async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** The global setup of the `postgres` project. */
export async function setup(project: { provide(key: 'postgres', url: string): void }) {
  const server = await startServer();
  project.provide('postgres', server.url);
  return server.close;
}
