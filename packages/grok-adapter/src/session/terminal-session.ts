import {
  abortable,
  type Channels,
  CommandGuard,
  coalesce,
  deferred,
  type Exit,
  HcomError,
  lastWords,
  messageOf,
  Pty,
  type Screen,
  type Session,
  soon,
} from 'hcom-grok/adapter';
import { readCard } from '../composer/read-card.ts';
import { readComposer } from '../composer/read-composer.ts';
import { commandOf, type HookPayload, refusalFor } from '../hooks/payload.ts';
import { terminalArgs } from '../launch/plan.ts';
import type { GrokLaunch } from '../launch/prepare.ts';
import { announcedSandbox, UnseenSandbox, unseenSandbox } from '../launch/unseen-sandbox.ts';
import type { SessionFiles } from '../records/session-files.ts';
import { SENTINEL } from '../sentinel/phrase.ts';
import { SentinelRunner } from '../sentinel/runner.ts';
import { ATTACHMENT_NOTE, Driver } from './driver.ts';
import { type Helpers, startHelpers } from './helpers.ts';
import { HiddenApprovals } from './hidden-approvals.ts';
import { OwnSessions } from './own-sessions.ts';
import {
  dialogReason,
  REWINDING,
  showsRewind,
  showsSessionChooser,
  UNATTENDED_FIXES,
} from './screen-reasons.ts';

/** A turn that begins this soon after Enter is in the session in front. */
const ENTER_MS = 3000;
const WITHDRAWN_MS = 200;
/** How long the terminal may take to draw what follows from its leader's answer. */
const DRAW_MS = 500;
const FRAME_MS = 20;

/** An agent in Grok's own terminal interface, with or without a leader, and with or without a person at it. */
export class TerminalSession implements Session {
  readonly exited: Promise<Exit>;
  readonly #launch: GrokLaunch;
  readonly #driver: Driver;
  readonly #terminal: Pty;
  readonly #sentinel: SentinelRunner;
  readonly #helpers: Helpers;
  readonly #sessions: OwnSessions;
  /** Resolves if the terminal opens a session without its leader, as any sandbox makes it do. */
  readonly #bypassed = deferred<UnseenSandbox>();
  readonly #commands: CommandGuard;
  readonly #approvals: HiddenApprovals | undefined;
  /** Why we ended it, if we had to. */
  #failure: string | undefined;
  #loading = true;
  /** Switching between two loaded sessions fires no hook. The next prompt shows where the user went. */
  #frontKnown = true;
  #turnStartedAt = 0;
  #pasted: string | undefined;
  /** The terminal's requests that rewrite the conversation, while each is under way. */
  readonly #rewrites = new Set<{ what: string }>();

  readonly #inspect = coalesce(async () => {
    const screen = await this.#terminal.screen();
    if (screen.midFrame) return;
    const sandbox = this.#helpers.leader?.wasJoined === false && announcedSandbox(screen);
    if (sandbox) return this.#bypassed.resolve(sandbox);
    this.#noticeDialog(screen);
    this.#noticeWithdrawal(screen);
    if (this.#driver.sessions.size > 1 && showsSessionChooser(screen)) this.#frontKnown = false;
    if (!this.#driver.busy) this.#sentinel.look(screen);
    this.#launch.host.channelsChanged();
  });

  private constructor(launch: GrokLaunch, helpers: Helpers) {
    const { env, leader } = helpers;
    const { host, program, cwd, terminal, parsedArgs, sessionId, instructions } = launch;
    const user = typeof terminal === 'object' ? terminal : undefined;
    const inspectSoon = soon(FRAME_MS, this.#inspect);
    this.#launch = launch;
    this.#helpers = helpers;
    this.#sessions = new OwnSessions(launch.home);
    this.#driver = new Driver(launch, {
      turnStarted: (where) => this.#onTurn(where),
      permissionResolved: () => this.#approvals?.afterDecision(),
      atStopHook: () => this.#sentinel.atStopHook(),
    });
    this.#terminal = new Pty(
      program,
      terminalArgs(launch, parsedArgs, { sessionId, instructions, leaderSocket: leader?.socket }),
      {
        cwd,
        env,
        reaper: host.reaper,
        user,
        onKey: (input) => {
          this.#sentinel.send({ type: 'key', keys: input.toString('latin1') });
          // The key may close a picker that was open for less than a frame.
          if (this.#driver.sessions.size > 1) this.#inspect();
          host.keyPressed();
        },
        onOutput: () => {
          this.#sentinel.send({ type: 'drawn' });
          inspectSoon();
        },
      },
    );
    this.#sentinel = new SentinelRunner({
      host,
      terminal: this.#terminal,
      isIdle: () => this.#idle(),
      lookAgain: this.#inspect,
    });
    host.watch(() => this.#driver.inTurn || this.#afterTurn());
    this.#commands = new CommandGuard(() => leader?.pid ?? this.#terminal.pid, host.reaper);
    this.#approvals = user ? undefined : new HiddenApprovals(this.#terminal, host);
    this.exited = this.#terminal.exited.then(async (exit) => {
      const shown = user || exit.code === 0 ? undefined : lastWords(await this.#terminal.text());
      await Promise.all([this.#commands.end(), helpers.end()]);
      this.#approvals?.afterDecision();
      this.#sentinel.close();
      this.#driver.close();
      return { code: exit.code, reason: this.#failure ?? exit.reason ?? shown };
    });
  }

  static async start(launch: GrokLaunch): Promise<Session> {
    let session: TerminalSession | undefined;
    const helpers = await startHelpers(launch, () => session);
    try {
      session = new TerminalSession(launch, helpers);
      const outcomes = [helpers.leader?.joined, session.exited, session.#bypassed.promise];
      const outcome = await abortable(Promise.race(outcomes), launch.signal);
      if (outcome instanceof UnseenSandbox) throw outcome;
      return session;
    } catch (error) {
      await (session?.stop() ?? helpers.end());
      throw error;
    }
  }

  async channels(): Promise<Channels> {
    await Promise.all([this.#sessions.settled, this.#helpers.scratch.mend()]);
    const channels = this.#driver.channels();
    const located = this.#frontKnown || 'it is not known which session is in front';
    // Reading the screen is skipped on the fast route.
    const needsKeys = channels.prompt !== true || !this.#frontKnown;
    const composer =
      this.#idle() && needsKeys ? await this.#sentinel.readiness() : String(channels['stop-hook']);
    const keys = { composer, ...(this.#launch.pasteIsSafe && { paste: composer }) };
    if (!this.#helpers.leader) return { ...channels, ...keys };
    const prompt = channels.prompt === true ? located : String(channels.prompt);
    return {
      ...channels,
      ...keys,
      prompt,
      attachment: prompt,
      locate: this.#frontKnown ? String(prompt) : composer,
    };
  }

  async offer(channel: string, text: string): Promise<void> {
    if (channel === 'paste') {
      this.#pasted = text;
      if (!(await this.#sentinel.wake(text, { paste: true })))
        throw new Error('the screen could not prove the paste exact');
      return;
    }
    if (channel === 'prompt' || channel === 'attachment')
      this.#sentinel.send({ type: 'prompt-sent', text: channel === 'prompt' ? text : ATTACHMENT_NOTE });
    return this.#driver.offer(channel, text);
  }

  wake(): Promise<boolean> {
    return this.#sentinel.wake(SENTINEL);
  }

  async interrupt(): Promise<void> {
    if (this.#driver.client) return this.#driver.cancel();
    if (this.#driver.busy && !(await this.#sentinel.interrupt()))
      throw new HcomError('conflict', "Ctrl+C would clear the user's draft, not end the turn.", {
        fix: `Interrupt ${this.#launch.name} in its own terminal.`,
      });
  }

  screen(): Promise<string> {
    return this.#terminal.text();
  }

  async stop(): Promise<void> {
    await this.#terminal.stop();
    await this.exited;
  }

  #idle(): boolean {
    this.#driver.front?.catchUp();
    return !this.#driver.busy && !this.#loading;
  }

  async onHook(hook: HookPayload): Promise<object | undefined> {
    if (hook.hookEventName === 'session_start') return void (await this.#onSessionStart(hook));
    if (!hook.subagentType && !(await this.#sessions.has(hook.sessionId))) return;
    if (hook.hookEventName !== 'pre_tool_use') return this.#driver.onHook(hook);

    this.#driver.front?.catchUp();
    this.#commands.follow(true);
    this.#approvals?.beforeCommand(hook);
    if (this.#launch.preapprove && !this.#helpers.leader) return refusalFor(commandOf(hook));
  }

  async #onSessionStart(hook: HookPayload): Promise<void> {
    if (this.#helpers.leader?.wasJoined === false) {
      this.#bypassed.resolve(
        unseenSandbox(hook.sessionId, this.#launch.home) ?? new UnseenSandbox('unknown'),
      );
    }
    await this.#sessions.admit(hook.sessionId, () => this.#follow(hook));
  }

  async #follow({ sessionId, source }: HookPayload): Promise<void> {
    const driver = this.#driver;
    if (!driver.sessions.has(sessionId)) {
      await driver.open(sessionId, source === 'load').catch((error) => this.#fail(messageOf(error)));
      this.#frontKnown = true;
    } else if (sessionId !== driver.front?.session.id) return;
    this.#loading = false;
    this.#helpers.leader?.connect();
    await this.#inspect();
  }

  #onTurn(files: SessionFiles): void {
    this.#turnStartedAt = performance.now();
    if (this.#turnStartedAt - this.#sentinel.state.enteredAt > ENTER_MS || this.#driver.inOwnPrompt) return;
    this.#driver.bringToFront(files);
    this.#frontKnown = true;
  }

  #afterTurn(): void {
    this.#approvals?.afterDecision();
    this.#commands.follow(false);
    this.#inspect();
  }

  onClient(client: Driver['client']): void {
    this.#driver.client = client;
    this.#inspect();
  }

  onLeaderDeath(): void {
    this.#loading = true;
    this.#commands.end();
    this.#driver.lost("Grok's leader");
  }

  onRewrite(what: string): () => void {
    const rewrite = { what };
    this.#rewrites.add(rewrite);
    this.#driver.setCondition('busy', what);
    return () => void setTimeout(() => this.#rewrites.delete(rewrite) && this.#inspect(), DRAW_MS).unref();
  }

  #noticeDialog(screen: Screen): void {
    const [rewrite] = this.#rewrites;
    const card = readCard(screen);
    if (!card) this.#approvals?.onNoCard();
    if (this.#approvals && card?.kind === 'permission') this.#approvals.onCard(card.title);
    else if (this.#approvals && (card?.kind === 'trust' || card?.kind === 'login'))
      this.#fail(UNATTENDED_FIXES[card.kind]);
    else if (card) this.#driver.setCondition('blocked', dialogReason(card));
    else if (showsRewind(screen)) this.#driver.setCondition('blocked', REWINDING);
    else if (rewrite) this.#driver.setCondition('busy', rewrite.what);
    else if (this.#loading)
      this.#driver.setCondition(
        'starting',
        "waiting for Grok's SessionStart hook, which needs hooks to be enabled",
      );
    else if (this.#helpers.leader && !this.#driver.client && !this.#driver.busy)
      this.#driver.setCondition('starting', "connecting to Grok's leader");
    else this.#driver.setCondition();
  }

  /** Ctrl+C before any output takes a typed prompt back, and no file says so. */
  #noticeWithdrawal(screen: Screen): void {
    const { host } = this.#launch;
    const { turn, unanswered } = host.conversation;
    const { interruptedAt } = this.#sentinel.state;
    if (!turn || turn.spoke || this.#driver.inOwnPrompt || interruptedAt < this.#turnStartedAt - WITHDRAWN_MS)
      return;
    // Grok gets a moment to record an ordinary interrupt itself.
    if (performance.now() - interruptedAt < WITHDRAWN_MS)
      return void setTimeout(this.#inspect, WITHDRAWN_MS).unref();
    if (!['empty', 'draft'].includes(readComposer(screen).kind)) return;
    // Grok keeps mail that came another way, so only a paste can have gone. An interrupt recorded late looks the same.
    const text = this.#pasted;
    if (text && unanswered.at(-1)?.text.includes(text)) host.emit({ type: 'withdrawal', text });
    this.#driver.front?.abort('interrupted');
  }

  #fail(reason: string): void {
    this.#failure ??= reason;
    this.#terminal.stop();
  }
}
