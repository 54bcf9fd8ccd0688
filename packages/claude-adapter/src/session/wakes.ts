import { existsSync } from 'node:fs';
import type { Channels } from 'hcom-grok/adapter';
import type { Rewake } from '../hooks/rewake.ts';
import { postToInbox } from './inbox.ts';
import { Pace } from './pace.ts';

const RING_AGAIN_MS = 1000;
/** Shorter than the delivery loop's own wait, so that its next attempt finds a channel open. */
const GIVE_UP_MS = 8000;

/** The two ways to start a turn in an idle TUI. One text is on its way at a time, which keeps mail in order. */
export class Wakes {
  readonly #rewake: Rewake;
  readonly #pace = new Pace();
  #sent: { channel: string; mark: string; idleSince: number; rungAt: number } | undefined;
  #socketFault: string | undefined;
  socketPath: string | undefined;

  constructor(rewake: Rewake) {
    this.#rewake = rewake;
  }

  get pending(): boolean {
    return this.#sent !== undefined;
  }

  /** Why the socket is of no use, whatever the settings say. */
  get socketFault(): string | undefined {
    return this.socketPath && existsSync(this.socketPath) ? this.#socketFault : 'Claude has no inbox socket';
  }

  /** `closed` is why no turn may start now. */
  channels(closed: string | undefined, useSocket: boolean): Channels {
    const rewake = closed ?? true;
    if (!useSocket) return { rewake };
    return {
      rewake,
      socket: closed ?? (this.#pace.allows(performance.now()) || "Claude's inbox limits its rate"),
    };
  }

  async send(channel: string, text: string): Promise<void> {
    const now = performance.now();
    this.#sent = { channel, mark: text.split('\n', 1).join(), idleSince: now, rungAt: now };
    try {
      if (channel === 'socket') await postToInbox(this.socketPath ?? '', this.#pace.spend(text, now));
      else this.#rewake.send(text);
    } catch (error) {
      this.#giveUp();
      throw error;
    }
  }

  sawInput(text: string): void {
    if (this.#sent && text.includes(this.#sent.mark)) this.#settle();
  }

  #settle(): void {
    if (this.#sent?.channel === 'rewake') this.#rewake.takeBack();
    this.#sent = undefined;
  }

  /** Text waits in Claude's queue for as long as a turn or a dialog lasts, so only idle time counts against it. */
  tick(idle: boolean, now: number): void {
    const sent = this.#sent;
    if (!sent) return;
    if (!idle) sent.idleSince = now;
    else if (now - sent.idleSince >= GIVE_UP_MS) this.#giveUp();
    else if (sent.channel === 'rewake' && now - sent.rungAt >= RING_AGAIN_MS) {
      sent.rungAt = now;
      this.#rewake.trigger();
    }
  }

  #giveUp(): void {
    if (this.#sent?.channel === 'socket') this.#socketFault = "Claude's inbox socket did not take a message";
    this.#settle();
  }
}
