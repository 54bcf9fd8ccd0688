import type { Socket } from 'node:net';
import { parseJson } from 'hcom-grok/adapter';
import * as v from 'valibot';

// On a leader's socket, each frame is its length, then that much JSON.
const HEADER_BYTES = 4;
const AcpFrame = v.object({ type: v.literal('acp'), payload: v.string() });

export function frameOf(message: object): Buffer {
  const json = JSON.stringify(message);
  const frame = Buffer.from(' '.repeat(HEADER_BYTES) + json);
  frame.writeUInt32BE(frame.length - HEADER_BYTES);
  return frame;
}

export const acpFrame = (payload: string): Buffer => frameOf({ type: 'acp', payload });

/** The ACP message in a frame, if it holds one. */
export const acpPayload = (frame: Buffer): string | undefined =>
  parseJson(AcpFrame, frame.toString('utf8', HEADER_BYTES))?.payload;

export function onFrames(socket: Socket, handle: (frame: Buffer) => void): void {
  let header: Buffer | null = null;
  socket.on('readable', () => {
    for (;;) {
      header ??= socket.read(HEADER_BYTES);
      const body: Buffer | null = header?.length === HEADER_BYTES ? socket.read(header.readUInt32BE()) : null;
      if (!header || !body) return;
      handle(Buffer.concat([header, body]));
      header = null;
    }
  });
}
