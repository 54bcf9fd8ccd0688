const STATUS = /\b(?:40[1-38]|429|5\d\d)\b/;
const WORDS =
  /rate.?limit|too many requests|quota|credit|billing|usage limit|overloaded|high demand|unavailable|unauthori[sz]ed|authenticat|log ?in\b|api key|exhausted|connect|network|sending request|timed? ?out/i;
/** The API understood the request and will never take it. */
const BAD_REQUEST = /\b(?:400|404|413|422)\b|too long|context.(?:length|window)/i;
const NO_CREDIT = /credit|billing|quota/i;

/** Whether a failed model call may work later with no change to the conversation. */
export const isApiOutage = (error: string): boolean =>
  BAD_REQUEST.test(error) ? NO_CREDIT.test(error) : STATUS.test(error) || WORDS.test(error);
