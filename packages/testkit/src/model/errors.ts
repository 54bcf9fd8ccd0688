/** An API's own name and words for each kind of failure. */
type Errors = Record<400 | 401 | 429 | 500, [kind: string, message: string]>;

const pick = (errors: Errors, status: number) =>
  errors[status === 401 || status === 429 ? status : status >= 500 ? 500 : 400];

const SCRIPTED = 'The script failed this call.';

const ANTHROPIC: Errors = {
  400: ['invalid_request_error', SCRIPTED],
  401: ['authentication_error', 'Invalid bearer token'],
  429: ['rate_limit_error', 'This request would exceed the rate limit for your organization.'],
  500: ['api_error', 'Internal server error'],
};
const OPENAI: Errors = {
  400: ['invalid_value', SCRIPTED],
  401: ['invalid_api_key', 'Incorrect API key provided.'],
  429: ['rate_limit_exceeded', 'Rate limit reached for requests.'],
  500: ['server_error', 'The server had an error while processing your request.'],
};
const GOOGLE: Errors = {
  400: ['INVALID_ARGUMENT', SCRIPTED],
  401: ['UNAUTHENTICATED', 'Request had invalid authentication credentials.'],
  429: ['RESOURCE_EXHAUSTED', 'Resource has been exhausted (e.g. check quota).'],
  500: ['INTERNAL', 'An internal error has occurred.'],
};

export function anthropicError(status: number, words?: string): object {
  const [type, message] = status === 529 ? ['overloaded_error', 'Overloaded'] : pick(ANTHROPIC, status);
  return { type: 'error', error: { type, message: words ?? message } };
}

export function openAiError(status: number, own?: { code: string; message: string }): object {
  const [code, message] = pick(OPENAI, status);
  const type = status === 429 ? 'requests' : status >= 500 ? 'server_error' : 'invalid_request_error';
  return { error: { message, type, param: null, code, ...own } };
}

export function googleError(code: number, words?: string): object {
  const [status, message] = pick(GOOGLE, code);
  return { error: { code, message: words ?? message, status } };
}

/** The error for a request that is over the window, on both of OpenAI's wires. */
export const contextLengthExceeded = (tokens: number, window: number) => ({
  code: 'context_length_exceeded',
  message: `This model's maximum context length is ${window} tokens. However, your messages resulted in ${tokens} tokens.`,
});
