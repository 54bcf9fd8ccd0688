import { type DeliveryStrategy, overChannel, pointersBy, stock, withRetrieval } from 'hcom-grok/adapter';

/** Starts a turn with the text as its prompt, which the TUI shows. Open while the agent is idle. */
export const PROMPT = 'prompt';
/** Adds the text to the conversation as it is, and starts a turn if none runs. Open unless a dialog is. */
export const HISTORY = 'history';

/** Codex refuses a prompt of more than 2^20 characters. */
const SIZE = { limit: 1_000_000, measure: (text: string) => text.length };

/** Whether Codex could take something in a prompt for a skill, an app or a plugin, and attach it. */
export const holdsMention = (text: string): boolean => /\$[\w:-]|\[[$@]/.test(text);

export const prompt = (): DeliveryStrategy =>
  overChannel(PROMPT, { ...SIZE, accepts: ({ text }) => !holdsMention(text) });

/** Mid-turn, this waits for the model's next step. A prompt would throw away the call under way. */
export const history = (): DeliveryStrategy => overChannel(HISTORY, SIZE);

export const auto = stock<DeliveryStrategy>(withRetrieval('auto', [prompt(), history()]));

/** Never joins a turn. */
export const whenIdle = stock<DeliveryStrategy>({
  ...auto(),
  name: 'when-idle',
  next: (agent, letters) =>
    agent.status === 'busy' ? { type: 'wait', reason: 'the agent is busy' } : auto().next(agent, letters),
});

/** Sends pointers alone, and the agent fetches each body with `hcom-grok read`. */
export const retrieval = stock<DeliveryStrategy>(pointersBy(auto()));
