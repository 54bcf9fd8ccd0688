import { connect } from 'node:net';
import { type AcpConnection, connectAcp, logError, within } from 'hcom-grok/adapter';
import { acpFrame, acpPayload, frameOf, onFrames } from './leader-frames.ts';

const REGISTRATION = { type: 'register', client_type: 'hcom-grok', mode: 'stdio' };
const GREETING_MS = 45_000;

/**
 * Stays a client of the leader until the connection ends or the signal aborts. `grok agent --leader stdio`
 * would carry the same messages, at the price of a process for each agent and a hop for each prompt.
 */
export async function joinLeader(
  path: string,
  signal: AbortSignal,
  onReady: (client: AcpConnection) => void,
): Promise<void> {
  const socket = connect({ path, signal }).on('error', logError("connected to Grok's leader"));
  const closed = new Promise((resolve) => socket.on('close', resolve));
  socket.write(frameOf(REGISTRATION));
  try {
    const client = await connectAcp({
      send: (message) => void socket.write(acpFrame(message)),
      listen(onMessage, onEnd) {
        onFrames(socket, (frame) => onMessage(acpPayload(frame) ?? ''));
        closed.then(onEnd);
      },
    });
    if (!(await within(GREETING_MS, client.greet())) || socket.destroyed) return;
    onReady(client);
    await closed;
  } finally {
    socket.destroy();
  }
}
