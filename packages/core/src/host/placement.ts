import { HcomError } from '../errors.ts';
import type { LaunchOptions } from './launch-options.ts';
import { type AgentSpec, windowOf } from './spec.ts';

/** What decides an agent's place, besides the caller's options. */
export interface Surroundings {
  /** The tool has no terminal interface. */
  toolIsHeadless: boolean;
  /** This process has a terminal that the agent may take. */
  terminalIsFree: boolean;
  /** The command that opens a window when the caller names none. */
  defaultWindow: string | undefined;
  /** What the launch has that cannot cross to another process, if anything. */
  unportable: string | undefined;
  /** The agent's last launch had a hidden terminal, so it gets one again rather than none. */
  wasHidden: boolean;
}

type Place = Pick<AgentSpec, 'headless' | 'terminal' | 'detached'>;
type Asked = Pick<LaunchOptions, 'headless' | 'terminal' | 'detached'>;

/** Decides where an agent runs. */
export function placeAgent(asked: Asked, surroundings: Surroundings): Place {
  const terminal = chooseTerminal(asked, surroundings);
  const detached = terminal !== 'here' && (Boolean(asked.detached) || windowOf({ terminal }) !== undefined);
  if (detached && surroundings.unportable)
    throw new HcomError('invalid', `An agent in another process cannot use ${surroundings.unportable}.`, {
      fix: "Leave out `detached` and `terminal`. A tool, strategy or ack policy can also be named as a module: { use: './file.js' }.",
    });
  return { headless: terminal === undefined, terminal, detached };
}

function chooseTerminal(
  { terminal, headless, detached }: Asked,
  { toolIsHeadless, terminalIsFree, defaultWindow, unportable, wasHidden }: Surroundings,
): string | undefined {
  if (terminal === 'hidden') return terminal;
  if (headless || toolIsHeadless) {
    if (terminal === undefined) return;
    throw new HcomError('invalid', 'A headless agent has no terminal.', {
      fix: 'Give one of the two options.',
    });
  }
  const canStayHere = detached !== true && (terminalIsFree || typeof terminal === 'object');
  if (terminal === undefined) {
    if (canStayHere) return 'here';
    return (unportable ? undefined : defaultWindow) ?? (wasHidden ? 'hidden' : undefined);
  }
  if (typeof terminal === 'string' && terminal !== 'here') return terminal || undefined;
  if (canStayHere) return 'here';
  throw new HcomError('invalid', 'There is no terminal here for this agent.', {
    fix: 'Run it headless, or in tmux.',
  });
}
