import type { Channels } from '../delivery/strategy.ts';

/** One running agent, as its adapter gives it to core. */
export interface Session {
  /** Called only while mail waits. Call `host.channelsChanged()` when the answer may differ. */
  channels(): Channels | Promise<Channels>;
  /** Hands text over, and resolves without waiting for the turn. It throws only if the tool did not take it. */
  offer(channel: string, text: string): Promise<void>;
  /** Starts a turn with no mail. Resolves to false if it turned out not to be safe, and nothing was sent. */
  wake?(channel: string): Promise<boolean>;
  interrupt(): Promise<void>;
  screen?(): Promise<string | undefined>;
  /** Ends it and all its helpers. Safe to call twice. */
  stop(): Promise<void>;
  /** Resolves, never rejects, once it has ended for any reason and its helpers are gone. */
  readonly exited: Promise<Exit>;
}

export interface Exit {
  code: number;
  reason?: string;
}
