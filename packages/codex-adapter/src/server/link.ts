import { type Deferred, deferred, HcomError, logError, parseJson } from 'hcom-grok/adapter';
import type { WebSocket } from 'ws';
import { Frame } from './protocol.ts';

/** One connection to the app-server. Our own calls can share it with a TUI's, since their ids differ. */
export class Link {
  readonly closed: Promise<void>;
  /** Gets all but the answers to our own calls. */
  onFrame: (frame: Frame, text: string) => void = () => {};
  readonly #socket: WebSocket;
  readonly #calls = new Map<unknown, Deferred<Frame>>();
  #count = 0;

  constructor(socket: WebSocket) {
    this.#socket = socket;
    socket.on('message', (data) => {
      const text = String(data);
      const frame = parseJson(Frame, text) ?? {};
      const call = frame.method === undefined && this.#calls.get(frame.id);
      if (call) call.resolve(frame);
      else this.onFrame(frame, text);
    });
    // A failure closes the socket too.
    socket.on('error', logError("connected to Codex's app-server"));
    this.closed = new Promise((resolve) => socket.on('close', () => resolve()));
    void this.closed.then(() => {
      for (const call of this.#calls.values()) call.resolve({ error: { message: 'its app-server hung up' } });
    });
  }

  send(frame: Frame | string): void {
    this.#socket.send(typeof frame === 'string' ? frame : JSON.stringify(frame));
  }

  async call(method: string, params: unknown): Promise<unknown> {
    if (this.#socket.readyState !== this.#socket.OPEN)
      throw new HcomError('stopped', 'The connection to the app-server of Codex is closed.');
    const id = `hcom-${++this.#count}`;
    const call = deferred<Frame>();
    this.#calls.set(id, call);
    this.send({ id, method, params });
    const { result, error } = await call.promise;
    this.#calls.delete(id);
    if (error)
      throw new HcomError('launch', `Codex refused ${method}: ${error.message.replace(/\s+/g, ' ')}`);
    return result;
  }

  close(): void {
    this.#socket.terminate();
  }
}
