import { connect } from 'node:net';
import { finished } from 'node:stream/promises';
import { logError } from 'hcom-grok/adapter';

/** Writes one message to a session's inbox socket. Claude answers nothing, so this proves no more than the write. */
export async function postToInbox(path: string, content: string): Promise<void> {
  const socket = connect({ path, signal: AbortSignal.timeout(5000) });
  socket.end(`${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\n`);
  // A late error, once the line is out, changes nothing.
  socket.on('error', logError("writing to Claude's inbox")).resume();
  await finished(socket, { readable: false });
}
