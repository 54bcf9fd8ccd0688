import * as v from 'valibot';
import type { Limits } from '../delivery/clock.ts';
import type { Launch } from '../tool.ts';
import type { ObjectReference, Reference } from './reference.ts';

/**
 * An agent with every choice made, as plain JSON. It is what a launch plans, what a host in another process is
 * sent, and what is saved for a resume. It never holds the environment, which has secrets.
 */
export interface AgentSpec {
  name: string;
  tag?: string;
  tool: Reference | ObjectReference;
  /** The user's arguments for the tool. The config's are added at each launch. */
  args: readonly string[];
  cwd: string;
  headless: boolean;
  /** Unless it is headless: `here`, `hidden`, `tmux`, or a command that opens a window. */
  terminal?: string;
  /** It runs in a process other than the one that launched it. */
  detached: boolean;
  strategy?: Reference | ObjectReference;
  ack?: Reference | ObjectReference;
  limits?: Partial<Limits>;
  origin: Launch['origin'];
  /** The agent that it was forked from. */
  parent?: string;
}

const text = v.optional(v.string());
const reference = v.union([
  v.object({ use: v.string(), options: v.optional(v.unknown()) }),
  v.object({ object: v.string(), id: v.string() }),
]);
// JSON writes Infinity as null.
const limit = v.union([
  v.number(),
  v.pipe(
    v.null(),
    v.transform(() => Infinity),
  ),
]);

export const AgentSpec: v.GenericSchema<unknown, AgentSpec> = v.object({
  name: v.string(),
  tag: text,
  tool: reference,
  args: v.array(v.string()),
  cwd: v.string(),
  headless: v.boolean(),
  terminal: text,
  detached: v.boolean(),
  strategy: v.optional(reference),
  ack: v.optional(reference),
  limits: v.optional(v.record(v.string(), limit)),
  origin: v.variant('type', [
    v.object({ type: v.literal('new') }),
    v.object({ type: v.picklist(['resume', 'fork']), sessionId: v.string() }),
  ]),
  parent: text,
});

/** The command that opens the agent's window, if it has one. */
export const windowOf = ({ terminal }: Pick<AgentSpec, 'terminal'>): string | undefined =>
  terminal === 'here' || terminal === 'hidden' ? undefined : terminal;
