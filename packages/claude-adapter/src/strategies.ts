import {
  type DeliveryStrategy,
  firstOf,
  type Letter,
  overChannel,
  pointersBy,
  stock,
  withRetrieval,
} from 'hcom-grok/adapter';

// Claude defuses text that looks like its own markup, lookalike letters included. Tool results are left alone.
const TAG = /[<‹〈⟨˂ᐸ❮][\s/]*(\p{L}[\p{L}\p{N}\p{Pd}_]{0,60})/gu;
const FRAMING = /[\p{Pd}_](?:message|reminder)$|^(?=.*[a-z])(?=.*\P{ASCII}).*[\p{Pd}_]/u;
const NOTIFICATION = /^(?:summary|status)$|\p{Pd}/u;

function lacksTags(...patterns: RegExp[]): (letter: Letter) => boolean {
  return ({ text }) => {
    const plain = text.normalize('NFKD').replace(/[\p{Cf}\p{M}]/gu, '');
    for (const [, name = ''] of plain.toLowerCase().matchAll(TAG))
      if (patterns.some((pattern) => pattern.test(name))) return false;
    return true;
  };
}

/** A busy agent: context after a batch of tool calls. Above the limit Claude would give a file's path. */
export const hook = (): DeliveryStrategy =>
  overChannel('hook', {
    reason: 'it was between tool calls',
    limit: 10_000,
    measure: (text) => text.length,
    accepts: lacksTags(FRAMING),
    startsNoTurn: true,
  });

/** An idle TUI: a line on its inbox socket, which takes a little over a million characters of JSON. */
export const socket = (): DeliveryStrategy =>
  overChannel('socket', {
    reason: 'it was idle',
    limit: 1_000_000,
    measure: (text) => Buffer.byteLength(JSON.stringify(text)),
    accepts: lacksTags(FRAMING),
  });

/** An idle TUI: the output of a background hook, which starts a turn. */
export const rewake = (): DeliveryStrategy =>
  overChannel('rewake', {
    reason: 'it was idle, and its inbox socket was not in use',
    limit: 30_000,
    accepts: lacksTags(FRAMING, NOTIFICATION),
  });

/** An idle headless agent: a prompt that Claude is told not to expand. */
export const prompt = (): DeliveryStrategy => overChannel('prompt', { reason: 'it was idle' });

/** An idle agent calls no tool, so a body that only the hook could carry must not wait for it. */
function hookWhileBusy(): DeliveryStrategy {
  const route = hook();
  return {
    ...route,
    carries: (letter, agent) => agent.status === 'busy' && route.carries?.(letter, agent) === true,
  };
}

const everyRoute = () => [socket(), prompt(), rewake(), hookWhileBusy()];

export const auto = stock<DeliveryStrategy>(withRetrieval('auto', everyRoute()));

/** Leaves the inbox socket alone. */
export const hooks = stock<DeliveryStrategy>(withRetrieval('hooks', [prompt(), rewake(), hookWhileBusy()]));

/** Only pointers, which the agent follows with `hcom-grok read`. */
export const retrieval = stock<DeliveryStrategy>(pointersBy(firstOf('retrieval', everyRoute())));
