import type { PromptResponse } from '@agentclientprotocol/sdk';
import type { TurnOutcome, Usage } from 'hcom-grok/adapter';
import * as v from 'valibot';

/** How a prompt came back. */
export type Answer = PromptResponse | { stopReason: 'error'; error: string };

const WithUsage = v.object({ usage: v.object({ inputTokens: v.number(), outputTokens: v.number() }) });
const CAUSES: Readonly<Record<string, string>> = {
  max_tokens: 'it ran out of tokens',
  max_turn_requests: 'it reached its limit of model calls',
  refusal: 'the model refused',
};

/** An agent may call a turn that was cancelled, or whose model call failed, an ordinary `end_turn`. */
export function outcomeOf(
  answer: Answer,
  interrupted: boolean,
  spokenError?: string,
): { outcome: TurnOutcome; error?: string } {
  if (interrupted || answer.stopReason === 'cancelled') return { outcome: 'interrupted' };
  const error = answer.stopReason === 'error' ? answer.error : (spokenError ?? CAUSES[answer.stopReason]);
  return error === undefined ? { outcome: 'done' } : { outcome: 'failed', error };
}

/** The tokens spent since `before`. The field is not yet a stable part of the protocol. */
export function usageOf(answer: unknown, before?: Usage): Usage | undefined {
  if (!v.is(WithUsage, answer)) return;
  return {
    inputTokens: answer.usage.inputTokens - (before?.inputTokens ?? 0),
    outputTokens: answer.usage.outputTokens - (before?.outputTokens ?? 0),
  };
}
