import { deferred } from '../util/waiting.ts';
import type { Session } from './session.ts';

/** The channels that are open only while a hook of the tool waits for an answer. */
export class HookChannels {
  readonly #known = new Set<string>();
  readonly #waiting = new Map<string, (text: string) => void>();

  /** Keeps the channel open until mail takes it, or `deliver` resolves. */
  async take(channel: string | undefined, deliver: () => Promise<void>): Promise<string | undefined> {
    if (channel === undefined) return void (await deliver());
    // Tools that run side by side each fire a hook, and one at a time carries mail.
    if (this.#waiting.has(channel)) return;
    const mail = deferred<string>();
    this.#known.add(channel);
    this.#waiting.set(channel, mail.resolve);
    const passed = deliver().then(() => {
      if (this.#waiting.get(channel) === mail.resolve) this.#waiting.delete(channel);
      return undefined;
    });
    return Promise.race([mail.promise, passed]);
  }

  /** The session's own channels, with these added. */
  around(session: Session): Pick<Session, 'channels' | 'offer' | 'wake'> {
    return {
      wake: async (channel) => (await session.wake?.(channel)) ?? false,
      channels: async () => {
        const channels = { ...(await session.channels()) };
        for (const channel of this.#waiting.keys()) channels[channel] = true;
        return channels;
      },
      offer: async (channel, text) => {
        if (!this.#known.has(channel)) return session.offer(channel, text);
        const answer = this.#waiting.get(channel);
        if (!answer) throw new Error('its hook had already returned');
        this.#waiting.delete(channel);
        answer(text);
      },
    };
  }
}
