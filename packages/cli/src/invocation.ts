import { type Command, InvalidArgumentError } from 'commander';
import { type Bus, foldName, HcomError, type Member, openBus } from 'hcom-grok';
import { silence } from './output.ts';

/** One run of the program. */
export interface Invocation {
  readonly program: Command;
  /** The number before the command. */
  readonly count: number | undefined;
  /** The commands that may have a number before them. */
  readonly counted: Set<Command>;
  /** The commands that take `verbatim`. For the others, `--` only ends the options. */
  readonly literal: Set<Command>;
  /** The words after `--`, if it was given. */
  verbatim?: string[];
  exitCode: number;
}

export const usage = (problem: string, fix?: string): HcomError => new HcomError('invalid', problem, { fix });

/** Adds a command whose help ends with these examples. */
export function define(parent: Command, signature: string, summary: string, ...examples: string[]): Command {
  const lines = examples.map((example) => `  hcom-grok ${example}`);
  return parent
    .command(signature)
    .description(summary)
    .addHelpText('after', `\nExample${lines.length > 1 ? 's' : ''}:\n${lines.join('\n')}`);
}

export async function withBus<T>(job: (bus: Bus) => Promise<T>): Promise<T> {
  const bus = await openBus();
  try {
    return await job(bus);
  } finally {
    await bus.close();
  }
}

/** The caller, or the member that `--name` stands for. A misspelt name makes no new member. */
export async function existingMember(bus: Bus, typed: string | undefined): Promise<Member> {
  const self = await bus.self();
  if (typed === undefined || foldName(typed) === self.name) return self;
  refuseInsideAgent(bus, "another member's --name", 'Leave it out.');
  return bus.as((await bus.member(typed)).name);
}

/** Agents run some commands with no permission prompt, so those commands must not let them bypass a rule. */
export function refuseInsideAgent(bus: Bus, what: string, fix: string): void {
  if (bus.insideAgent) throw new HcomError('forbidden', `An agent cannot use ${what}.`, { fix });
}

/** The host takes only the exact text of `read` as the receipt, so mail printed as JSON would come twice. */
export function refuseJsonMail(bus: Bus, json: boolean | undefined): void {
  if (json && bus.insideAgent) throw usage('Inside an agent, mail is printed as it is.', 'Leave out --json.');
}

export function wholeNumber(typed: string): number {
  const number = Number(typed.replace(/^#/, ''));
  if (!/^#?\d+$/.test(typed) || !Number.isSafeInteger(number))
    throw new InvalidArgumentError('Give a whole number');
  return number;
}

// Node's timers fire at once when given more than about 24 days.
const MAX_SECONDS = 2_000_000;

export function seconds(typed: string): number {
  if (!/^(\d+\.?\d*|\.\d+)s?$/.test(typed) || Number.parseFloat(typed) > MAX_SECONDS)
    throw new InvalidArgumentError(`Give a number of seconds, up to ${MAX_SECONDS}`);
  return Number.parseFloat(typed);
}

export const DEFAULT_WAIT_SECONDS = 60;

/** Runs a job whose signal aborts after that many seconds, and then throws a timeout that says `why`. */
export async function withTimeout<T>(
  limit: number | undefined,
  job: (signal: AbortSignal | undefined) => Promise<T>,
  why: () => string | Promise<string>,
): Promise<T> {
  const signal = limit === undefined ? undefined : AbortSignal.timeout(Math.ceil(limit * 1000));
  try {
    return await job(signal);
  } catch (error) {
    throw signal?.aborted && error === signal.reason ? new HcomError('timeout', await why()) : error;
  }
}

const SIGNAL_EXITS = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

/** On a signal, runs `first`, closes the bus (which ends its agents and gives up its names), and exits. */
export function closeOnSignal(bus: Bus, first?: () => Promise<unknown>): void {
  let closing = false;
  // Not `once`: with no other listener left, the terminal host's own would end the process on the spot.
  for (const [signal, code] of Object.entries(SIGNAL_EXITS))
    process.on(signal, async () => {
      // A closed window sends SIGHUP twice, so only a second Ctrl+C means "now".
      if (closing && signal === 'SIGINT') process.exit();
      if (closing) return;
      closing = true;
      // The command itself may finish first, and its own outcome no longer counts.
      silence();
      process.once('exit', () => {
        process.exitCode = code;
      });
      await first?.().catch(() => {});
      await bus.close().finally(() => process.exit());
    });
}
