import {
  type Channels,
  CommandGuard,
  coalesce,
  createScratch,
  type Exit,
  HcomError,
  type HookCall,
  type HookRelay,
  lastWords,
  messageOf,
  type Scratch,
  type Screen,
  type Session,
  serveHooks,
  soon,
  TerminalHost,
} from '@hcom-grok/core';
import { readCard } from '../composer/read-card.ts';
import { readComposer } from '../composer/read-composer.ts';
import { commandOf, type HookPayload, parseHook, refusalFor } from '../hooks/payload.ts';
import { terminalArgs } from '../launch/plan.ts';
import type { GrokLaunch } from '../launch/prepare.ts';
import type { Conversation } from '../records/conversation.ts';
import { SENTINEL } from '../sentinel.ts';
import { ATTACHMENT_NOTE, Driver } from './driver.ts';
import { HiddenApprovals } from './hidden-approvals.ts';
import { Keyboard } from './keyboard.ts';
import { Leader } from './leader.ts';
import { dialogReason, showsSessionChooser, UNATTENDED_FIXES } from './screen-reasons.ts';

/** A turn that begins this soon after Enter is in the session in front. */
const ENTER_MS = 3000;
const WITHDRAWN_MS = 200;
const FRAME_MS = 20;

/** An agent in Grok's own terminal interface, with or without a leader, and with or without a person at it. */
export class TerminalSession implements Session {
  readonly exited: Promise<Exit>;
  readonly #launch: GrokLaunch;
  readonly #driver: Driver;
  readonly #terminal: TerminalHost;
  readonly #keyboard: Keyboard;
  readonly #leader: Leader | undefined;
  readonly #commands: CommandGuard;
  readonly #approvals: HiddenApprovals | undefined;
  /** Why we ended it, if we had to. */
  #failure: string | undefined;
  /** Copies of Grok that the agent starts inherit our hooks, and only the parent process tells them apart. */
  #agentPid: number | undefined;
  #loading = true;
  /** Switching between two loaded sessions fires no hook. The next prompt shows where the user went. */
  #frontKnown = true;
  #turnStartedAt = 0;
  #decisions = 0;
  #pasted: string | undefined;

  readonly #inspect = coalesce(async () => {
    const screen = await this.#terminal.screen();
    if (screen.midFrame) return;
    this.#noticeDialog(screen);
    this.#noticeWithdrawal(screen);
    if (this.#driver.conversations.size > 1 && showsSessionChooser(screen)) this.#frontKnown = false;
    if (!this.#driver.busy) await this.#keyboard.eraseOwnText();
    this.#launch.host.observe({ type: 'changed' });
  });

  private constructor(launch: GrokLaunch, { scratch, hooks, leader }: Helpers) {
    const { host, program, cwd, terminal, parsedArgs, sessionId, instructions } = launch;
    const user = typeof terminal === 'object' ? terminal : undefined;
    const inspectSoon = soon(FRAME_MS, this.#inspect);
    this.#launch = launch;
    this.#leader = leader;
    this.#driver = new Driver(launch, {
      turnStarted: (where) => this.#onTurn(where),
      changed: () => this.#onRecords(),
    });
    this.#terminal = new TerminalHost(
      program,
      terminalArgs(launch, parsedArgs, { sessionId, instructions, leaderSocket: leader?.socket }),
      {
        cwd,
        env: { ...launch.env, ...hooks.env },
        reaper: host.reaper,
        user,
        onKey: (input) => {
          this.#keyboard.onKey(input);
          // The key may close a picker that was open for less than a frame.
          if (this.#driver.conversations.size > 1) this.#inspect();
          host.observe({ type: 'key' });
        },
        onOutput: () => {
          this.#keyboard.onOutput();
          inspectSoon();
        },
      },
    );
    this.#keyboard = new Keyboard(this.#terminal, this.#inspect);
    this.#commands = new CommandGuard(() => leader?.pid ?? this.#terminal.pid, host.reaper);
    this.#approvals = user ? undefined : new HiddenApprovals(this.#terminal, host);
    this.exited = this.#terminal.exited.then(async (exit) => {
      const shown = user || exit.code === 0 ? undefined : lastWords(await this.#terminal.text());
      await Promise.all([this.#commands.end(), endHelpers({ scratch, hooks, leader })]);
      this.#approvals?.afterDecision();
      this.#keyboard.close();
      this.#driver.close();
      return { code: exit.code, reason: this.#failure ?? exit.reason ?? shown };
    });
  }

  static async start(launch: GrokLaunch): Promise<Session> {
    let session: TerminalSession | undefined;
    const scratch = createScratch(launch.env, launch.host.reaper);
    const hooks = serveHooks(scratch.path, async (call) => session?.onHook(call));
    const leader =
      launch.mode.kind !== 'attach'
        ? undefined
        : new Leader(launch, { ...launch.env, ...hooks.env }, scratch.path, {
            died: () => session?.onLeaderDeath(),
            connected: (client) => session?.onClient(client),
          });
    try {
      await leader?.start();
      session = new TerminalSession(launch, { scratch, hooks, leader });
    } catch (error) {
      await endHelpers({ scratch, hooks, leader });
      throw error;
    }
    return session;
  }

  async channels(): Promise<Channels> {
    const channels = this.#driver.channels();
    const located = this.#frontKnown || 'it is not known which session is in front';
    // Reading the screen is skipped on the fast route.
    const needsKeys = channels.prompt !== true || !this.#frontKnown;
    const composer =
      this.#idle() && needsKeys ? await this.#keyboard.readiness() : String(channels['stop-hook']);
    if (!this.#leader) return { ...channels, composer, paste: composer };
    const prompt = channels.prompt === true ? located : String(channels.prompt);
    return {
      ...channels,
      composer,
      paste: composer,
      prompt,
      attachment: prompt,
      locate: this.#frontKnown ? String(prompt) : composer,
    };
  }

  async offer(channel: string, text: string): Promise<void> {
    if (channel === 'paste') {
      this.#pasted = text;
      if (!(await this.#keyboard.submit(text, () => this.#idle())))
        throw new Error('the screen could not prove the paste exact');
      return;
    }
    if (channel === 'prompt' || channel === 'attachment')
      this.#keyboard.mayReturn(channel === 'prompt' ? text : ATTACHMENT_NOTE);
    return this.#driver.offer(channel, text);
  }

  wake(): Promise<boolean> {
    return this.#keyboard.submit(SENTINEL, () => this.#idle());
  }

  async interrupt(): Promise<void> {
    if (this.#driver.client) return this.#driver.cancel();
    if (this.#driver.busy && !(await this.#keyboard.interrupt()))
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

  async onHook({ payload, parent }: HookCall): Promise<object | undefined> {
    const hook = parseHook(payload);
    if (hook?.hookEventName === 'session_start') this.#agentPid ??= parent;
    if (!hook || parent !== (this.#leader?.pid ?? this.#agentPid)) return;
    if (hook.hookEventName === 'session_start') return void (await this.#onSessionStart(hook));
    if (hook.hookEventName !== 'pre_tool_use') return this.#driver.onHook(hook);

    this.#driver.front?.catchUp();
    this.#commands.follow(true);
    this.#approvals?.beforeCommand(hook);
    if (this.#launch.preapprove && !this.#leader) return refusalFor(commandOf(hook));
  }

  async #onSessionStart({ sessionId, source }: HookPayload): Promise<void> {
    const driver = this.#driver;
    if (!driver.conversations.has(sessionId)) {
      await driver.open(sessionId, source === 'load').catch((error) => this.#fail(messageOf(error)));
      this.#frontKnown = true;
    } else if (sessionId !== driver.front?.session.id) return;
    this.#loading = false;
    this.#leader?.connect();
    await this.#inspect();
  }

  #onTurn(conversation: Conversation): void {
    this.#turnStartedAt = performance.now();
    this.#keyboard.onTurn();
    if (this.#turnStartedAt - this.#keyboard.enteredAt > ENTER_MS || this.#driver.inOwnPrompt) return;
    this.#driver.bringToFront(conversation);
    this.#frontKnown = true;
  }

  #onRecords(): void {
    const { front, conversations } = this.#driver;
    const decisions = [...conversations.values()].reduce(
      (sum, { permissionsResolved }) => sum + permissionsResolved,
      0,
    );
    if (decisions !== this.#decisions || !front?.running) this.#approvals?.afterDecision();
    this.#decisions = decisions;
    if (front?.running && front.spoke) this.#keyboard.mayReturn(undefined);
    if (front?.running) return;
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

  #noticeDialog(screen: Screen): void {
    const card = readCard(screen);
    if (!card) this.#approvals?.onNoCard();
    if (this.#approvals && card?.kind === 'permission') this.#approvals.onCard(card.title);
    else if (this.#approvals && (card?.kind === 'trust' || card?.kind === 'login'))
      this.#fail(UNATTENDED_FIXES[card.kind]);
    else if (card) this.#driver.setCondition('blocked', dialogReason(card));
    else if (this.#loading)
      this.#driver.setCondition(
        'starting',
        "waiting for Grok's SessionStart hook, which needs hooks to be enabled",
      );
    else if (this.#leader && !this.#driver.client && !this.#driver.busy)
      this.#driver.setCondition('starting', "connecting to Grok's leader");
    else this.#driver.setCondition();
  }

  #noticeWithdrawal(screen: Screen): void {
    const { front, inOwnPrompt } = this.#driver;
    const since = performance.now() - this.#keyboard.interruptedAt;
    if (
      !front?.running ||
      front.spoke ||
      inOwnPrompt ||
      this.#keyboard.interruptedAt < this.#turnStartedAt - WITHDRAWN_MS
    )
      return;
    // Grok gets a moment to record an ordinary interrupt itself.
    if (since < WITHDRAWN_MS) return void setTimeout(this.#inspect, WITHDRAWN_MS).unref();
    if (['empty', 'draft'].includes(readComposer(screen).kind)) front.withdrawn(this.#pasted);
  }

  #fail(reason: string): void {
    this.#failure ??= reason;
    this.#terminal.stop();
  }
}

interface Helpers {
  scratch: Scratch;
  hooks: HookRelay;
  leader: Leader | undefined;
}

async function endHelpers({ scratch, hooks, leader }: Helpers): Promise<void> {
  await leader?.stop();
  hooks.close();
  scratch.remove();
}
