import type { Screen } from 'hcom-grok/adapter';
import { findInputArea } from '../composer/input-area.ts';
import { composerRows, composerWidth, readComposer } from '../composer/read-composer.ts';
import { candidates, type OwnTexts, withAnswer, withText } from './own-texts.ts';

// Two-stage sentinel delivery, for a Grok that can be reached only by its keyboard and its hooks.
//
// Stage one starts a turn. With the user's keys held back, it types a fixed phrase into a composer that the screen
// proves empty, and presses Enter once the screen proves that the composer holds exactly that phrase.
// Stage two hands over the mail. When the turn is about to end, the Stop hook gives Grok the mail as context.
//
//   idle ─wake─▶ checking ─empty─▶ typed ─exact echo─▶ submitted ─turn starts─▶ in-turn ⇄ at-stop-hook
//
// Any doubt in `checking` or `typed` goes back to `idle` with no Enter. A busy agent needs only stage two.

export type Phase =
  | { name: 'idle' | 'submitted' | 'in-turn' | 'at-stop-hook' }
  | { name: 'checking'; text: string; paste: boolean }
  | { name: 'typed'; text: string };

export interface SentinelState {
  readonly phase: Phase;
  readonly own: OwnTexts;
  readonly lastKey: { readonly at: number; readonly drawn: boolean; readonly mayInterrupt: boolean };
  /** When a key that may interrupt was last pressed. */
  readonly interruptedAt: number;
  /** When Enter was last pressed, by the user or by us. */
  readonly enteredAt: number;
}

export interface Frame {
  type: 'frame';
  screen: Screen;
  /** Grok's records show no turn, and no prompt of ours is on its way. */
  idle: boolean;
  /** Keys of the user's are being held back. */
  keysWaiting: boolean;
}

export type SentinelEvent =
  /** `text` is the sentinel, or a short message under `full-text`. Text with a line break needs `paste`. */
  | { type: 'wake'; text: string; paste?: boolean }
  | Frame
  /** No frame has settled stage one in time. */
  | { type: 'timeout' }
  | { type: 'key'; keys: string }
  /** Grok wrote to its terminal. */
  | { type: 'drawn' }
  /** Mail went in as a prompt by another route. An interrupt may copy it into the composer. */
  | { type: 'prompt-sent'; text: string }
  | { type: 'turn-start' | 'model-spoke' | 'turn-end' | 'stop-hook' }
  | { type: 'mail-taken'; mail: string | undefined };

export type SentinelEffect =
  | { type: 'hold-keys' }
  | { type: 'type' | 'press'; keys: string }
  /** Stage one is over, and the user's keys go on. */
  | { type: 'woke'; submitted: boolean }
  | { type: 'take-mail' }
  | { type: 'answer-hook'; mail: string | undefined };

type Result = [SentinelState, SentinelEffect[]];

export const CTRL_C = '\x03';
export const ECHO_MS = 5000;
/** Ctrl+C in its plain and kitty forms, Esc, or a click, which may be on the stop button. */
const MAY_INTERRUPT = /\x03|\x1b\[99;5[:\d]*u|^\x1b$|\x1b\[27[;:\d]*u|\x1b\[<0;\d+;\d+[Mm]/;
const ENTER = /\r|\x1b\[13[;:\d]*u/;
/** A key counts as handled after `DRAWN_MS` if it drew something, and after `UNDRAWN_MS` if not. */
const DRAWN_MS = 250;
const UNDRAWN_MS = 3000;

export const START: SentinelState = {
  phase: { name: 'idle' },
  own: { answered: [] },
  lastKey: { at: -Infinity, drawn: true, mayInterrupt: false },
  interruptedAt: -Infinity,
  enteredAt: -Infinity,
};

export const isTyping = ({ phase }: SentinelState): boolean =>
  phase.name === 'checking' || phase.name === 'typed';

/** How much longer the user's last key may be the start of a draft that Grok has yet to draw. */
export const keysSettleIn = ({ lastKey }: SentinelState, now: number): number =>
  lastKey.at + (lastKey.drawn ? DRAWN_MS : UNDRAWN_MS) - now;

export const keysHandled = (state: SentinelState, { keysWaiting }: Frame, now: number): boolean =>
  !keysWaiting && keysSettleIn(state, now) <= 0;

/** True if text can be typed now, or else why not. */
export function readiness(state: SentinelState, frame: Frame, now: number): true | string {
  const composer = readComposer(frame.screen);
  if (composer.kind === 'draft') return 'the user has a draft in the composer';
  if (composer.kind === 'busy' || !frame.idle) return 'Grok is busy';
  if (composer.kind === 'unsafe') return composer.reason;
  return keysHandled(state, frame, now) || 'the user is typing';
}

/** The state after one event, and what to do about it. */
export function step(state: SentinelState, event: SentinelEvent, now: number): Result {
  const { phase, own } = state;
  switch (event.type) {
    case 'wake':
      if (isTyping(state)) return [state, []];
      if (phase.name === 'in-turn' || phase.name === 'at-stop-hook') return [state, [NOT_WOKEN]];
      return [
        { ...state, phase: { name: 'checking', text: event.text, paste: event.paste ?? false } },
        [{ type: 'hold-keys' }],
      ];
    case 'frame':
      if (event.screen.midFrame) return [state, []];
      if (phase.name === 'checking') return typeIfEmpty(state, phase, event, now);
      return phase.name === 'typed'
        ? enterIfExact(state, phase.text, event, now)
        : eraseOwnText(state, event, now);
    case 'timeout':
      return isTyping(state) ? giveUp(state) : [state, []];
    case 'turn-start':
      if (phase.name === 'at-stop-hook') return [state, []];
      return [to(state, 'in-turn'), isTyping(state) ? [NOT_WOKEN] : []];
    case 'stop-hook':
      if (phase.name !== 'in-turn') return [state, [{ type: 'answer-hook', mail: undefined }]];
      return [to(state, 'at-stop-hook'), [{ type: 'take-mail' }]];
    case 'mail-taken':
      return [
        phase.name === 'at-stop-hook' ? to(state, 'in-turn') : state,
        [{ type: 'answer-hook', mail: event.mail }],
      ];
    case 'turn-end':
      return [phase.name === 'in-turn' || phase.name === 'at-stop-hook' ? to(state, 'idle') : state, []];
    case 'key':
      return [withKey(state, event.keys, now), []];
    case 'drawn':
      return [state.lastKey.drawn ? state : { ...state, lastKey: { ...state.lastKey, drawn: true } }, []];
    case 'prompt-sent':
      return [isTyping(state) ? state : { ...state, own: withText(own, event.text, now) }, []];
    case 'model-spoke':
      return [isTyping(state) ? state : { ...state, own: withAnswer(own, now) }, []];
  }
}

const NOT_WOKEN: SentinelEffect = { type: 'woke', submitted: false };

const to = (
  state: SentinelState,
  name: 'idle' | 'submitted' | 'in-turn' | 'at-stop-hook',
): SentinelState => ({
  ...state,
  phase: { name },
});
const giveUp = (state: SentinelState): Result => [to(state, 'idle'), [NOT_WOKEN]];

function withKey(state: SentinelState, keys: string, now: number): SentinelState {
  const mayInterrupt = MAY_INTERRUPT.test(keys);
  return {
    ...state,
    lastKey: { at: now, drawn: false, mayInterrupt },
    own: { ...state.own, interruptedAt: mayInterrupt ? now : undefined },
    interruptedAt: mayInterrupt ? now : state.interruptedAt,
    enteredAt: ENTER.test(keys) ? now : state.enteredAt,
  };
}

function typeIfEmpty(
  state: SentinelState,
  { text, paste }: Extract<Phase, { name: 'checking' }>,
  frame: Frame,
  now: number,
): Result {
  const width = composerWidth(frame.screen) ?? 0;
  // A line that wraps could not be proven.
  if (readiness(state, frame, now) !== true || text.split('\n').some((line) => line.length >= width))
    return giveUp(state);
  return [
    { ...state, phase: { name: 'typed', text }, own: withText(state.own, text, now) },
    [{ type: 'type', keys: paste ? `\x1b[200~${text}\x1b[201~` : text }],
  ];
}

function enterIfExact(state: SentinelState, text: string, { screen, idle }: Frame, now: number): Result {
  if (!idle) return giveUp(state);
  if (composerRows(screen)?.join('\n') === text)
    return [
      { ...to(state, 'submitted'), enteredAt: now },
      [
        { type: 'press', keys: '\r' },
        { type: 'woke', submitted: true },
      ],
    ];
  return ['busy', 'unsafe'].includes(readComposer(screen).kind) ? giveUp(state) : [state, []];
}

const squeezed = (text: string) => text.replace(/\s/g, '');

/** Clears the composer if it is proven to hold our own text and nothing else. */
function eraseOwnText(state: SentinelState, frame: Frame, now: number): Result {
  const { phase, own, lastKey, enteredAt } = state;
  const texts = candidates(own);
  // A slow terminal still shows what we submitted, and Ctrl+C would then end its turn.
  const mayBeStarting = phase.name === 'submitted' && now - enteredAt < ECHO_MS;
  if (texts.length === 0 || !frame.idle || mayBeStarting || !frame.screen.cursor.visible) return [state, []];
  const lines = findInputArea(frame.screen)?.lines ?? [];
  const shown = squeezed(lines.map((line) => line.replace(/[▁-█]$/, '')).join(''));
  const isShown = (text: string) =>
    text === shown
      ? lastKey.mayInterrupt || keysHandled(state, frame, now)
      : // Long text scrolls or folds. Then the proof is that Grok put it there, and no key has followed.
        lastKey.mayInterrupt && text.endsWith(shown) && shown.includes('</hcom');
  if (shown === '' || !texts.map(squeezed).some(isShown)) return [state, []];
  return [
    { ...state, own: { answered: [], interruptedAt: own.interruptedAt } },
    [{ type: 'press', keys: CTRL_C }],
  ];
}
