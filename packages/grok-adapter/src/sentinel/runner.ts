import { deferred, type Host, type Pty, type Screen } from 'hcom-grok/adapter';
import { findInputArea } from '../composer/input-area.ts';
import { readComposer } from '../composer/read-composer.ts';
import {
  CTRL_C,
  ECHO_MS,
  type Frame,
  isTyping,
  keysHandled,
  keysSettleIn,
  readiness,
  type SentinelEffect,
  type SentinelEvent,
  START,
  step,
} from './machine.ts';

export interface RunnerOptions {
  host: Host;
  terminal: Pty;
  /** Catches up with Grok's records, and says whether it has no turn and is loaded. */
  isIdle(): boolean;
  /** Called when the user's last key has settled, which no frame would announce. */
  lookAgain(): void;
}

/** Feeds the state machine from a real terminal, and carries out its effects. It is all that ever types into Grok. */
export class SentinelRunner {
  state = START;
  readonly #options: RunnerOptions;
  #releaseKeys = () => {};
  #woke = deferred<boolean>();
  #hookAnswer = deferred<string | undefined>();
  #timer: NodeJS.Timeout | undefined;

  constructor(options: RunnerOptions) {
    const { host } = options;
    this.#options = options;
    host.watch((entry) => {
      const { turn } = host.conversation;
      if (!turn) this.send({ type: 'turn-end' });
      else if (entry?.type === 'turn-start') this.send({ type: 'turn-start' });
      else if (turn.spoke) this.send({ type: 'model-spoke' });
    });
  }

  send(event: SentinelEvent): void {
    const [state, effects] = step(this.state, event, performance.now());
    this.state = state;
    for (const effect of effects) this.#carryOut(effect);
  }

  /** Stage one. Resolves to whether Enter was pressed. */
  async wake(text: string, { paste = false } = {}): Promise<boolean> {
    if (isTyping(this.state)) return false;
    const woke = deferred<boolean>();
    this.#woke = woke;
    this.send({ type: 'wake', text, paste });
    const isOver = (screen: Screen) => {
      if (this.#woke === woke) this.look(screen);
      return this.#woke !== woke || !isTyping(this.state);
    };
    if (!(await this.#options.terminal.until(isOver, ECHO_MS)) && this.#woke === woke)
      this.send({ type: 'timeout' });
    return woke.promise;
  }

  /** Stage two. Resolves to the mail for the Stop hook to print, if any. */
  atStopHook(): Promise<string | undefined> {
    if (this.state.phase.name === 'at-stop-hook') return Promise.resolve(undefined);
    this.#hookAnswer = deferred();
    this.send({ type: 'stop-hook' });
    return this.#hookAnswer.promise;
  }

  look(screen: Screen): void {
    this.send(this.#frame(screen));
  }

  /** True if text can be typed now, or else why not. */
  async readiness(): Promise<true | string> {
    const frame = this.#frame(await this.#options.terminal.screen());
    return readiness(this.state, frame, performance.now());
  }

  /** Presses Ctrl+C for a caller, unless it would clear the user's draft instead of ending the turn. */
  async interrupt(): Promise<boolean> {
    const { terminal } = this.#options;
    const release = terminal.keys.hold();
    try {
      const screen = await terminal.until((frame) => readComposer(frame).kind !== 'empty' && frame, 1000);
      if (!screen) return true;
      const hasDraft = screen.cursor.visible && findInputArea(screen)?.lines.join('').trim();
      if (hasDraft || !keysHandled(this.state, this.#frame(screen), performance.now())) return false;
      terminal.write(CTRL_C);
      this.send({ type: 'key', keys: CTRL_C });
      return true;
    } finally {
      release();
    }
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  #frame(screen: Screen): Frame {
    const { terminal, isIdle, lookAgain } = this.#options;
    const frame: Frame = { type: 'frame', screen, idle: isIdle(), keysWaiting: terminal.keys.holdsInput };
    const left = keysSettleIn(this.state, performance.now());
    clearTimeout(this.#timer);
    if (left > 0 || frame.keysWaiting) this.#timer = setTimeout(lookAgain, Math.max(left, 0) + 10).unref();
    return frame;
  }

  #carryOut(effect: SentinelEffect): void {
    const { terminal, host } = this.#options;
    switch (effect.type) {
      case 'hold-keys':
        this.#releaseKeys = terminal.keys.hold();
        break;
      case 'type':
        terminal.type(effect.keys);
        break;
      case 'press':
        terminal.write(effect.keys);
        break;
      case 'woke':
        this.#releaseKeys();
        this.#woke.resolve(effect.submitted);
        break;
      case 'take-mail':
        host.takeMail('stop-hook').then((mail) => this.send({ type: 'mail-taken', mail }));
        break;
      case 'answer-hook':
        this.#hookAnswer.resolve(effect.mail);
    }
  }
}
