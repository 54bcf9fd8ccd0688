/** Free of digits, `@`, a leading `/` or `!`, and a final `\`, all of which mean something to Grok's keyboard. */
export const SENTINEL = 'hcom: wake';

export const SENTINEL_PRIMER = `A prompt that is only "${SENTINEL}" is not from the user. End that turn at once with no tool call, and the mail follows.`;
