import type { FSWatcher } from 'node:fs';
import {
  type Channels,
  type Exit,
  HcomError,
  type HookCall,
  type Launch,
  lastWords,
  type Observation,
  Pulse,
  type Scratch,
  type Session,
  TerminalHost,
} from '@hcom-grok/core';
import { HookDesk } from '../hooks/hook-desk.ts';
import { Rewake } from '../hooks/rewake.ts';
import { describeObstacle, obstacleError, readObstacle } from '../launch/obstacles.ts';
import type { Setup } from '../launch/prepare.ts';
import { readSettings, whyInboxHolds } from '../launch/settings.ts';
import { Follower } from '../records/follower.ts';
import type { Row } from '../records/row.ts';
import { readPresence, watchPresence } from './presence.ts';
import { StatusReader, type StatusReport } from './status.ts';
import { Wakes } from './wakes.ts';

/** Every decision reads afresh, so these only bound how late a change is noticed. At rest, a watcher is sooner. */
const POLL_MS = { working: 25, resting: 1000 };

/** Claude's own TUI. Nothing is ever typed into it, except the Esc of `interrupt`. */
export class TerminalSession implements Session {
  readonly exited: Promise<Exit>;
  readonly #launch: Launch;
  readonly #setup: Setup;
  readonly #terminal: TerminalHost;
  readonly #desk: HookDesk;
  readonly #follower: Follower;
  readonly #wakes: Wakes;
  readonly #reader = new StatusReader();
  readonly #changed = new Pulse();
  readonly #reported = new Map<string, string>();
  #status: StatusReport['status'] = 'starting';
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
    this.#follower = new Follower(host, (row) => this.#saw(row));
    this.#desk = new HookDesk(launch, {
      watchPaths: [rewake.watched],
      refresh: () => this.#refresh(),
      entered: (place) => {
        if (this.#follower.follow(place)) this.#reader.sawEnd();
        this.#refresh();
      },
    });
    const prompt = setup.prompt.length > 0 ? ['--', ...setup.prompt] : [];
    this.#terminal = new TerminalHost(setup.program, [...setup.flags, ...prompt], {
      cwd,
      env: { ...setup.env, ...rewake.env },
      reaper: host.reaper,
      user: typeof terminal === 'object' ? terminal : undefined,
      onKey: () => host.observe({ type: 'key' }),
      onOutput: () => this.#changed.fire(),
    });
    this.exited = this.#terminal.exited.then(async (exit) => {
      this.#exit = exit;
      clearTimeout(this.#timer);
      this.#watcher?.close();
      this.#follower.read();
      this.#changed.fire();
      await scratch.remove();
      return exit;
    });
  }

  answer(call: HookCall): Promise<object | undefined> {
    return this.#desk.answer(call);
  }

  /** A person may take any time over Claude's first screens. With nobody there, those fail the launch. */
  async ready(): Promise<void> {
    const { cwd, signal, terminal } = this.#launch;
    const check = async () => {
      const screen = await this.#terminal.text();
      if (this.#exit) {
        const said = lastWords(screen);
        const reason = this.#exit.reason ?? (said || `exit code ${this.#exit.code}`);
        throw new HcomError('launch', `claude ended before it was ready: ${reason}`, { cause: this.#exit });
      }
      if (this.#desk.pid !== undefined) return this.#status !== 'starting';
      const obstacle = readObstacle(screen);
      if (obstacle && terminal === 'hidden') throw obstacleError(obstacle, cwd);
      const reason = obstacle ? `it shows ${describeObstacle(obstacle)}` : 'its hooks have not reported yet';
      this.#report({ type: 'status', status: 'starting', reason });
    };
    await this.#changed.until(check, { signal });
  }

  channels(): Channels {
    this.#refresh();
    const pending = this.#wakes.pending && 'earlier mail is on its way';
    const resting = {
      starting: 'it is starting',
      busy: 'it is busy',
      blocked: 'a dialog is open',
      idle: undefined,
    };
    return {
      ...this.#wakes.channels(pending || resting[this.#status], this.#route()),
      hook: pending || this.#desk.channel,
    };
  }

  async offer(channel: string, text: string): Promise<void> {
    if (channel === 'hook') return this.#desk.offer(text);
    await this.#wakes.send(channel, text);
    this.#refresh();
  }

  async interrupt(): Promise<void> {
    this.#refresh();
    if (this.#status === 'blocked')
      throw new HcomError('conflict', `${this.#launch.name} shows a dialog, which Esc would answer.`, {
        fix: 'Answer it in its own terminal.',
      });
    // In an idle composer, a second Esc would clear the draft.
    if (this.#reader.working) this.#terminal.write('\x1b');
  }

  screen(): Promise<string> {
    return this.#terminal.text();
  }

  async stop(): Promise<void> {
    await this.#terminal.stop();
    await this.exited;
  }

  #saw({ entries, permissionMode }: Row): void {
    this.#permissionMode = permissionMode ?? this.#permissionMode;
    for (const entry of entries) {
      if ('given' in entry) this.#wakes.sawInput(entry.given);
      if (entry.type !== 'end') continue;
      this.#follower.finish(entry);
      this.#reader.sawEnd(entry.subagents);
    }
  }

  #refresh(): void {
    const { pid } = this.#desk;
    if (pid === undefined || this.#exit) return;
    this.#watcher ??= watchPresence(pid, this.#setup.insideEnv, () => this.#refresh());
    const presence = readPresence(pid, this.#setup.insideEnv);
    if (presence) this.#reader.sawPresence(presence);
    if (presence) this.#wakes.socketPath = presence.messagingSocketPath;
    this.#follower.read();

    const now = performance.now();
    const { conversation } = this.#follower;
    const report = this.#reader.read(conversation?.open ?? false, now);
    if (report === 'overdue') {
      this.#saw({ entries: [{ type: 'end', outcome: conversation?.answered ? 'done' : 'interrupted' }] });
      this.#refresh();
      return;
    }
    if (this.#status === 'starting') this.#route();
    this.#status = report.status;
    this.#report(report);
    this.#wakes.tick(report.status === 'idle', now);
    this.#changed.fire();

    const open = JSON.stringify([this.#wakes.pending, this.#wakes.channels(undefined, true)]);
    if (open !== this.#open) this.#launch.host.observe({ type: 'changed' });
    this.#open = open;
    const resting = !this.#wakes.pending && ['idle', 'blocked'].includes(report.status);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#refresh(), POLL_MS[resting ? 'resting' : 'working']);
  }

  /** Reports the route, and returns whether it is the socket. Claude reloads its settings, so we do too. */
  #route(): boolean {
    const { args, insideEnv, warning } = this.#setup;
    const { cwd, strategy } = this.#launch;
    const objection = strategy.channels.includes('socket')
      ? (whyInboxHolds(args, readSettings(args, cwd, insideEnv), this.#permissionMode) ??
        this.#wakes.socketFault)
      : `the strategy is ${strategy.name}`;
    const reason = `${objection ?? 'its inbox socket takes mail'}${warning}`;
    this.#report({ type: 'route', route: objection ? 'rewake' : 'socket', reason });
    return !objection;
  }

  #report(observation: Observation): void {
    const text = JSON.stringify(observation);
    if (this.#reported.get(observation.type) === text) return;
    this.#reported.set(observation.type, text);
    this.#launch.host.observe(observation);
  }
}
