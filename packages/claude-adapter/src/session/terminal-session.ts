import type { FSWatcher } from 'node:fs';
import {
  type Channels,
  type Exit,
  HcomError,
  type Hold,
  type HookCall,
  type Launch,
  lastWords,
  type PendingEnd,
  Pty,
  Pulse,
  type Scratch,
  type Session,
} from 'hcom-grok/adapter';
import { HookHandler, NO_HOOK } from '../hooks/hook-handler.ts';
import { Rewake } from '../hooks/rewake.ts';
import { describeObstacle, obstacleError, readObstacle } from '../launch/obstacles.ts';
import type { Setup } from '../launch/prepare.ts';
import { readSettings, whyInboxHolds } from '../launch/settings.ts';
import type { Row } from '../records/row.ts';
import { TranscriptFollower } from '../records/transcript-follower.ts';
import { holdFor, type Presence, readPresence, watchPresence } from './presence.ts';
import { Wakes } from './wakes.ts';

/** Every decision reads afresh, so these only bound how late a change is noticed. At rest, a watcher is sooner. */
const POLL_MS = { working: 25, resting: 1000 };
/** How long the transcript may lag behind the end of a turn. It is written ten times a second. */
const LAG_MS = 1000;

/** Claude's own TUI. Nothing is ever typed into it, except the Esc of `interrupt`. */
export class TerminalSession implements Session {
  readonly exited: Promise<Exit>;
  readonly #launch: Launch;
  readonly #setup: Setup;
  readonly #terminal: Pty;
  readonly #hooks: HookHandler;
  readonly #transcript: TranscriptFollower;
  readonly #wakes: Wakes;
  readonly #changed = new Pulse();
  /** Undefined until Claude has first said how it is. */
  #presence: Presence | undefined;
  /** The last turn ended with subagents still at work, and Claude calls itself busy for them. */
  #onlySubagents = false;
  #ending: PendingEnd | undefined;
  #permissionMode: string | undefined;
  #open = '';
  #timer: NodeJS.Timeout | undefined;
  #watcher: FSWatcher | undefined;
  #exit: Exit | undefined;

  constructor(launch: Launch, setup: Setup, scratch: Scratch) {
    const { host, cwd, terminal } = launch;
    const rewake = new Rewake(scratch.path);
    this.#launch = launch;
    this.#setup = setup;
    this.#wakes = new Wakes(rewake);
    this.#transcript = new TranscriptFollower(host, setup.env, (row) => this.#saw(row));
    this.#hooks = new HookHandler(launch, {
      watchPaths: [rewake.watched],
      takesMail: () => {
        this.#refresh();
        return !this.#wakes.pending;
      },
      entered: (place) => {
        this.#transcript.enter(place);
        this.#route();
        this.#refresh();
      },
    });
    host.watch((entry) => entry?.type === 'input' && this.#wakes.sawInput(entry.shown ?? entry.text));
    const prompt = setup.prompt.length > 0 ? ['--', ...setup.prompt] : [];
    this.#terminal = new Pty(setup.program, [...setup.flags, ...prompt], {
      cwd,
      env: { ...setup.env, ...rewake.env },
      reaper: host.reaper,
      user: typeof terminal === 'object' ? terminal : undefined,
      onKey: () => host.keyPressed(),
      onOutput: () => this.#changed.fire(),
    });
    this.exited = this.#terminal.exited.then(async (exit) => {
      this.#exit = exit;
      clearTimeout(this.#timer);
      this.#watcher?.close();
      this.#transcript.read();
      this.#changed.fire();
      await scratch.remove();
      return exit;
    });
  }

  answer(call: HookCall): Promise<object | undefined> {
    return this.#hooks.answer(call);
  }

  /** A person may take any time over Claude's first screens. With nobody there, those fail the launch. */
  async ready(): Promise<void> {
    const { cwd, signal, terminal, host } = this.#launch;
    const check = async () => {
      const screen = await this.#terminal.text();
      if (this.#exit) {
        const said = lastWords(screen);
        const reason = this.#exit.reason ?? (said || `exit code ${this.#exit.code}`);
        throw new HcomError('launch', `claude ended before it was ready: ${reason}`, { cause: this.#exit });
      }
      if (this.#hooks.pid !== undefined) return this.#hold?.status !== 'starting';
      const obstacle = readObstacle(screen);
      if (obstacle && terminal === 'hidden') throw obstacleError(obstacle, cwd);
      const reason = obstacle ? `it shows ${describeObstacle(obstacle)}` : 'its hooks have not reported yet';
      host.hold({ status: 'starting', reason });
    };
    await this.#changed.until(check, { signal });
  }

  channels(): Channels {
    this.#refresh();
    const pending = this.#wakes.pending && 'earlier mail is on its way';
    const why = { starting: 'it is starting', busy: 'it is busy', blocked: 'a dialog is open' };
    const status = this.#hold?.status ?? (this.#launch.host.conversation.turn && 'busy');
    return { ...this.#wakes.channels(pending || (status && why[status]), this.#route()), hook: NO_HOOK };
  }

  async offer(channel: string, text: string): Promise<void> {
    await this.#wakes.send(channel, text);
    this.#refresh();
  }

  async interrupt(): Promise<void> {
    this.#refresh();
    if (this.#hold?.status === 'blocked')
      throw new HcomError('conflict', `${this.#launch.name} shows a dialog, which Esc would answer.`, {
        fix: 'Answer it in its own terminal.',
      });
    // In an idle composer, a second Esc would clear the draft.
    if (this.#presence?.status === 'busy') this.#terminal.write('\x1b');
  }

  screen(): Promise<string> {
    return this.#terminal.text();
  }

  async stop(): Promise<void> {
    await this.#terminal.stop();
    await this.exited;
  }

  get #hold(): Hold | undefined {
    return holdFor(this.#presence, this.#onlySubagents);
  }

  #saw({ subtype, permissionMode, pendingBackgroundAgentCount }: Row): void {
    this.#permissionMode = permissionMode ?? this.#permissionMode;
    if (subtype === 'turn_duration') this.#onlySubagents = pendingBackgroundAgentCount > 0;
  }

  /**
   * What Claude says of itself is early, and its transcript is late. The agent is idle only once both agree, so
   * that no mail is offered before the last turn's receipts, or its interrupt, are known.
   */
  #refresh(): void {
    const { pid } = this.#hooks;
    const { host } = this.#launch;
    if (pid === undefined || this.#exit) return;
    this.#watcher ??= watchPresence(pid, this.#setup.insideEnv, () => this.#refresh());
    const before = this.#presence;
    const presence = readPresence(pid, this.#setup.insideEnv) ?? before ?? { status: 'idle' };
    const working = presence.status === 'busy';
    this.#presence = presence;
    this.#wakes.socketPath = presence.messagingSocketPath;
    if (working && before?.status !== 'busy') {
      this.#onlySubagents = false;
      host.emit({ type: 'turn-start' });
    }
    // The hold comes first, so that a turn which ends in this read does not show as idle too soon.
    host.hold(this.#hold);
    this.#transcript.read();
    host.hold(this.#hold);

    // A turn can end with no row to say so, as when Esc takes a prompt back.
    if (working || presence.status === 'waiting') this.#ending?.cancel();
    else if (host.conversation.turn && !this.#ending?.waiting)
      this.#ending = host.expectTurnEnd({ ms: LAG_MS });

    const idle = !this.#hold && !host.conversation.turn;
    this.#wakes.tick(idle, performance.now());
    this.#changed.fire();
    const open = JSON.stringify([this.#wakes.pending, this.#wakes.channels(undefined, true)]);
    if (open !== this.#open) host.channelsChanged();
    this.#open = open;
    const resting = !this.#wakes.pending && (idle || this.#hold?.status === 'blocked');
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#refresh(), POLL_MS[resting ? 'resting' : 'working']);
  }

  /** Reports the route, and returns whether it is the socket. Claude reloads its settings, so we do too. */
  #route(): boolean {
    const { args, insideEnv, warning } = this.#setup;
    const { cwd, strategy, host } = this.#launch;
    const objection = strategy.channels.includes('socket')
      ? (whyInboxHolds(args, readSettings(args, cwd, insideEnv), this.#permissionMode) ??
        this.#wakes.socketFault)
      : `the strategy is ${strategy.name}`;
    const reason = `${objection ?? 'its inbox socket takes mail'}${warning}`;
    host.setRoute(objection ? 'rewake' : 'socket', reason);
    return !objection;
  }
}
