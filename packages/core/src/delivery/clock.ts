/** The delivery loop's only source of time, so that tests can supply their own. */
export interface Clock {
  /** Milliseconds that never go back. */
  now(): number;
  /** Returns a function that cancels the call. */
  after(ms: number, callback: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => performance.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, ms);
    return () => clearTimeout(timer);
  },
};

export interface Limits {
  /** Offers and nudges for one message before it is parked. */
  attempts: number;
  /** The pause before a second attempt. It doubles each time. */
  backoffMs: number;
  /** How long a tool's record may lag behind the end of its turn. */
  settleMs: number;
  /** How long a tool may stay idle after taking an offer. */
  startMs: number;
  /** How long after an interrupt, and after each key since, mail still waits. */
  interruptMs: number;
  /** The longest pause between tries while the model's API is failing. */
  outageMs: number;
}

export const DEFAULT_LIMITS: Limits = {
  attempts: 4,
  backoffMs: 500,
  settleMs: 500,
  startMs: 10_000,
  interruptMs: 5000,
  outageMs: 300_000,
};
