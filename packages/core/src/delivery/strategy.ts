import type { Status } from '../events.ts';
import { pointer } from '../mail/envelope.ts';
import type { Mail } from '../mail/message.ts';

/** A waiting message, as a strategy sees it. */
export interface Letter {
  readonly mail: Mail;
  /** What must reach the model unchanged: the envelope, or a notice that stands in for it. */
  readonly text: string;
}

/** Each way into the agent that its session has: `true` if it is open now, or else why it is closed. */
export type Channels = Readonly<Record<string, true | string>>;

export interface AgentState {
  readonly status: Status;
  readonly channels: Channels;
  /** Whether a path, taken from the agent's folder, names a file. */
  fileExists(path: string): boolean;
  /** The most text, in bytes, that the model's window has room for at once. Only a first letter can be larger. */
  readonly maxBytes: number;
  /** How long the oldest letter has waited at this host. */
  readonly waitedMs: number;
}

export type Step =
  | {
      type: 'offer';
      channel: string;
      /** The first of the letters that the strategy was given; their texts go out joined by blank lines. */
      letters: readonly Letter[];
      /** The route and the reason for it, as `trace` shows them. */
      route?: string;
      reason?: string;
      /** It causes no model call, so it may carry mail that wakes nobody. */
      startsNoTurn?: boolean;
    }
  /** Starts a turn that carries no mail, so that another channel opens. */
  | { type: 'wake'; channel: string }
  /** The strategy is called again when anything changes, and after `retryMs` at the latest. */
  | { type: 'wait'; reason: string; retryMs?: number };

/** Decides how mail reaches an agent. Both functions are pure, are called often, and must not throw. */
export interface DeliveryStrategy {
  readonly name: string;
  /** The channels that it uses. A tool sets up only those that some strategy needs. */
  readonly channels: readonly string[];
  /** Whether it could bring this letter to this agent unchanged, now or later. The default is yes. */
  carries?(letter: Letter, agent: AgentState): boolean;
  /** `letters` is never empty, is oldest first, and holds only what `carries` accepted. */
  next(agent: AgentState, letters: readonly Letter[]): Step;
}

const SEPARATOR = '\n\n';
export const joinLetters = (letters: readonly Letter[]): string =>
  letters.map(({ text }) => text).join(SEPARATOR);

/** The leading letters that the strategy carries. Skipping one would break a sender's order. */
export function carried(
  strategy: DeliveryStrategy,
  agent: AgentState,
  letters: readonly Letter[],
): readonly Letter[] {
  const end = letters.findIndex((letter) => strategy.carries?.(letter, agent) === false);
  return end < 0 ? letters : letters.slice(0, end);
}

/** Takes the first strategy that carries the oldest letter and can act now. */
export function firstOf(name: string, strategies: readonly DeliveryStrategy[]): DeliveryStrategy {
  return {
    name,
    channels: [...new Set(strategies.flatMap(({ channels }) => channels))],
    carries: (letter, agent) => strategies.some((strategy) => strategy.carries?.(letter, agent) ?? true),
    next(agent, letters) {
      const waits: Extract<Step, { type: 'wait' }>[] = [];
      for (const strategy of strategies) {
        const batch = carried(strategy, agent, letters);
        if (batch.length === 0) continue;
        const step = strategy.next(agent, batch);
        if (step.type === 'offer') return { ...step, route: step.route ?? strategy.name };
        if (step.type === 'wake') return step;
        waits.push(step);
      }
      const [first = { type: 'wait', reason: 'no route carries this message' } as const] = waits;
      const delays = waits.flatMap(({ retryMs }) => retryMs ?? []);
      return delays.length > 0 ? { ...first, retryMs: Math.min(...delays) } : first;
    },
  };
}

export interface ChannelOptions {
  /** The route's name. The default is the channel's. */
  name?: string;
  reason?: string;
  /** The most that one offer may hold, as `measure` counts it. */
  limit?: number;
  /** The default counts UTF-8 bytes. */
  measure?(text: string): number;
  /** Whether the channel would leave this letter as it is, size aside. */
  accepts?(letter: Letter, agent: AgentState): boolean;
  /** A channel to wake the agent through when this one is closed. */
  wake?: string;
  /** An offer on this channel causes no model call, so it may carry mail that wakes nobody. */
  startsNoTurn?: boolean;
}

/** Offers as many letters as fit whenever a channel is open. Most routes are this, with other options. */
export function overChannel(channel: string, options: ChannelOptions = {}): DeliveryStrategy {
  const {
    name = channel,
    limit = Infinity,
    measure = Buffer.byteLength,
    accepts,
    wake,
    reason,
    startsNoTurn,
  } = options;
  const channels = wake ? [channel, wake] : [channel];
  return {
    name,
    channels,
    carries: (letter, agent) =>
      channels.every((needed) => needed in agent.channels) &&
      measure(letter.text) <= limit &&
      (accepts?.(letter, agent) ?? true),
    next(agent, letters) {
      if (agent.channels[channel] !== true) {
        const way = agent.channels[wake ?? channel];
        return wake && way === true ? { type: 'wake', channel: wake } : { type: 'wait', reason: String(way) };
      }
      let size = -SEPARATOR.length;
      const overflow = letters.findIndex(({ text }) => {
        size += SEPARATOR.length + measure(text);
        return size > limit;
      });
      return {
        type: 'offer',
        channel,
        letters: overflow < 0 ? letters : letters.slice(0, overflow),
        reason,
        startsNoTurn,
      };
    },
  };
}

/** Sends a pointer by another strategy, and the agent fetches the body with `hcom-grok read`. */
export function pointersBy(carrier: DeliveryStrategy): DeliveryStrategy {
  const point = ({ mail, text }: Letter): Letter => ({
    mail,
    text: text.includes(mail.token) ? pointer(mail, 1) : text,
  });
  return {
    name: 'retrieval',
    channels: carrier.channels,
    carries: (letter, agent) => carrier.carries?.(point(letter), agent) ?? true,
    next(agent, letters) {
      // One at a time, since the order in which an agent would read several is its own.
      const step = carrier.next(agent, letters.slice(0, 1).map(point));
      return step.type === 'offer'
        ? { ...step, route: 'retrieval', reason: 'the agent reads it in parts' }
        : step;
    },
  };
}

/** The strategies in order, then pointers for the bodies that none of them carries, or that the model has no room for. */
export function withRetrieval(name: string, strategies: readonly DeliveryStrategy[]): DeliveryStrategy {
  const any = firstOf(name, strategies);
  const pointers = pointersBy(any);
  const direct: DeliveryStrategy = {
    ...any,
    carries: (letter, agent) =>
      !(Buffer.byteLength(letter.text) > agent.maxBytes) && any.carries?.(letter, agent) === true,
  };
  const lastResort: DeliveryStrategy = {
    ...pointers,
    carries: (letter, agent) =>
      !direct.carries?.(letter, agent) && pointers.carries?.(letter, agent) === true,
  };
  return firstOf(name, [direct, lastResort]);
}
