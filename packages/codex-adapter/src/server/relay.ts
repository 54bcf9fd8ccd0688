import { randomUUID, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Env, requireLazily } from 'hcom-grok/adapter';
import type { WebSocket } from 'ws';

export interface Relay {
  /** What points a TUI at it. */
  readonly args: readonly string[];
  readonly env: Env;
  close(): void;
}

const TOKEN_VARIABLE = 'HCOM_GROK_CODEX_TOKEN';

/**
 * Where the TUI connects, in place of the app-server. Whoever gets in can run any command, and a sandbox with
 * network access could reach a socket of ours, so it takes a token. Codex sends one over TCP only.
 */
export async function openRelay(env: Env, onConnection: (tui: WebSocket) => void): Promise<Relay> {
  const { WebSocketServer }: typeof import('ws') = requireLazily('ws');
  const token = randomUUID();
  const expected = Buffer.from(`Bearer ${token}`);
  const verifyClient = ({ req }: { req: IncomingMessage }) => {
    const given = Buffer.from(req.headers.authorization ?? '');
    return given.length === expected.length && timingSafeEqual(given, expected);
  };
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, maxPayload: 0, verifyClient });
  await once(server.on('connection', onConnection), 'listening');
  const direct = [env.NO_PROXY ?? env.no_proxy, '127.0.0.1'].filter(Boolean).join();
  return {
    args: [
      `--remote=ws://127.0.0.1:${(server.address() as AddressInfo).port}`,
      `--remote-auth-token-env=${TOKEN_VARIABLE}`,
    ],
    env: { ...env, [TOKEN_VARIABLE]: token, NO_PROXY: direct, no_proxy: direct },
    close() {
      for (const client of server.clients) client.terminate();
      server.close();
    },
  };
}
