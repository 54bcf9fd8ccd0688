import { overChannel, pointersBy, type Tool, withRetrieval } from 'hcom-grok/adapter';
import { promptMightAlter } from './hazards.ts';

/** The channel that a session has only if its agent is known to act on nothing inside a prompt. */
export const VERBATIM = 'verbatim';

// A leading `/` or `!` is no danger, since a prompt starts with the envelope.
const prompt = overChannel('prompt', {
  reason: 'it was idle, so the message is its next prompt',
  accepts: ({ text }, agent) => VERBATIM in agent.channels || !promptMightAlter(text, agent),
});

export const STRATEGIES: Tool['strategies'] = [withRetrieval('auto', [prompt]), pointersBy(prompt)];
