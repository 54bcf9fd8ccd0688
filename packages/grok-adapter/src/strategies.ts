import {
  type ChannelOptions,
  type DeliveryStrategy,
  firstOf,
  overChannel,
  pointersBy,
  stock,
  withRetrieval,
} from 'hcom-grok/adapter';
import { sendsAsShown } from './composer/read-composer.ts';
import { breaksFrame, promptWouldAlter, showsExactly } from './hazards.ts';

/** The ways into Grok, for strategies of your own. Which of them a session has depends on its launch. */
export type GrokChannel =
  /** ACP, while idle. */
  | 'prompt'
  /** ACP, while idle: text that Grok does not scan. */
  | 'attachment'
  /** ACP, at a tool boundary. */
  | 'interject'
  /** A PostToolUse hook's context. */
  | 'tool-hook'
  /** A Stop hook's context, which continues the turn. */
  | 'stop-hook'
  /** Wakes by typing the sentinel. */
  | 'composer'
  /** The same, but open only while it is not known which session is in front. */
  | 'locate'
  /** Pastes the text itself. */
  | 'paste';

const over = (channel: GrokChannel, options: ChannelOptions & { wake?: GrokChannel }) =>
  overChannel(channel, options);
const HOOK_SIZE = {
  limit: 10_000,
  measure: (text: string) => (text.length > 20_000 ? Infinity : [...text].length),
};
const plain: ChannelOptions['accepts'] = ({ text }, agent) =>
  !breaksFrame(text) && !promptWouldAlter(text, agent);

// Grok takes more, but a larger body is better read in parts, between which it can compact.
const prompt = over('prompt', {
  name: 'attach',
  limit: 100_000,
  wake: 'locate',
  accepts: ({ text }, agent) => !promptWouldAlter(text, agent),
});
// An interjection that loses a race with Ctrl+C becomes a prompt, so a prompt's hazards count here too.
const interject = over('interject', {
  name: 'attach',
  limit: 24_000,
  accepts: plain,
  startsNoTurn: true,
  reason: 'interjected between two tool calls',
});
const attachment = over('attachment', {
  limit: 19_000,
  wake: 'locate',
  reason: 'a prompt would have altered the body, or attached a file that it names',
});
const toolHook = over('tool-hook', {
  ...HOOK_SIZE,
  accepts: ({ text }) => !breaksFrame(text),
  startsNoTurn: true,
  reason: 'added to a tool result during a turn',
});
const stopHook = over('stop-hook', { ...HOOK_SIZE, name: 'sentinel', wake: 'composer' });

const onePaste = over('paste', {
  name: 'full-text',
  limit: 1000,
  // One try: a paste that could not be proven, or that an interrupt took back, goes by the next route.
  accepts: (letter, agent) =>
    letter.mail.attempts === 0 &&
    showsExactly(letter.text) &&
    sendsAsShown(letter.text) &&
    plain(letter, agent),
});
// A second letter would fold the paste into a chip.
const paste: DeliveryStrategy = {
  ...onePaste,
  next: (agent, letters) => onePaste.next(agent, letters.slice(0, 1)),
};

const ATTACHED = [prompt, interject, attachment, toolHook];
const unlessAttached = (strategy: DeliveryStrategy): DeliveryStrategy => ({
  ...strategy,
  carries: (letter, agent) => !('prompt' in agent.channels) && strategy.carries?.(letter, agent) === true,
});
const BEST_FIRST = [prompt, interject, attachment, unlessAttached(stopHook), toolHook];

/** The best route that is safe for this launch and this body. The default. */
export const auto = stock<DeliveryStrategy>(withRetrieval('auto', BEST_FIRST));

/** ACP, with no keystrokes. A launch that cannot attach is refused. */
export const attach = stock<DeliveryStrategy>(withRetrieval('attach', ATTACHED));

/** Types a fixed phrase to start a turn, and hands over the mail when that turn ends. */
export const sentinel = stock<DeliveryStrategy>(withRetrieval('sentinel', [stopHook]));

/** Sends only pointers, and the agent reads each message with its shell tool. */
export const retrieval = stock<DeliveryStrategy>(pointersBy(firstOf('auto', BEST_FIRST)));

/** Pastes a short, plain message as the prompt. Anything else goes by the sentinel. */
export const fullText = stock<DeliveryStrategy>(withRetrieval('full-text', [paste, stopHook]));
