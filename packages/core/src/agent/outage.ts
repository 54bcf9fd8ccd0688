/** These words settle it, since such errors quote counts that can look like any status. */
const OVER_LIMIT =
  /rate.?limit|too many requests|usage limit|quota|credit|billing|exhausted|overloaded|high demand/i;
const TOO_LONG = /too long|context.(?:length|window)/i;
/** A number that is part of a longer one, or that has a unit, is no status. */
const STATUS = /(?<!\d[.,])\b(?:40[0-48]|413|42[29]|5\d\d)\b(?![.,]\d| ?(?:ms|sec|token|byte|char))/;
/** The API understood the request and will never take it. */
const BAD_REQUEST = ['400', '404', '413', '422'];
const UNREACHABLE =
  /unavailable|unauthori[sz]ed|authenticat|log ?in\b|api key|connect|network|sending request|timed? ?out/i;

/** Whether a failed model call may work later with no change to the conversation. */
export function isApiOutage(error: string): boolean {
  if (OVER_LIMIT.test(error)) return true;
  if (TOO_LONG.test(error)) return false;
  const status = STATUS.exec(error)?.[0];
  return status === undefined ? UNREACHABLE.test(error) : !BAD_REQUEST.includes(status);
}
