import type { Command } from 'commander';
import {
  type Agent,
  BUILT_IN_TOOLS,
  type Bus,
  CANNOT_SEND,
  type Exit,
  HcomError,
  type LaunchOptions,
} from 'hcom-grok';
import { closeOnSignal, define, type Invocation, usage, withBus } from '../invocation.ts';
import { printJson, printLines, warn } from '../output.ts';

interface LaunchFlags extends Pick<LaunchOptions, 'name' | 'tag' | 'headless'> {
  strategy?: string;
  dir?: string;
  terminal?: string;
  json?: boolean;
}

function withLaunchFlags({ literal }: Invocation, command: Command): Command {
  literal.add(command);
  return command
    .option('--name <name>', 'its name; several are NAME-1, NAME-2 and so on (default: a new one)')
    .option('--tag <tag>', 'the group that @TAG reaches')
    .option('--dir <folder>', 'the folder that it works in')
    .option('--headless', 'no terminal: return once it is ready')
    .option('--terminal <where>', 'here, tmux, hidden, or a command that opens a window')
    .option(
      '--strategy <name>',
      "how mail gets in: auto, retrieval, one of the tool's own, or a module such as ./file.js",
    )
    .option('--json', 'print the new members as `list --json` does');
}

export function addLaunchCommands(invocation: Invocation): void {
  const { program, count = 1 } = invocation;
  const toolArgs = (args: string[]) => (invocation.verbatim ? [...args, '--', ...invocation.verbatim] : args);

  for (const [name, { title, alias }] of Object.entries(BUILT_IN_TOOLS)) {
    if (!title) continue;
    const examples = [`${name} --name nova`, `3 ${name} --headless --tag workers`];
    const command = define(
      program,
      `${name} [args...]`,
      `Start ${title}; put N before it for several`,
      ...examples,
    );
    if (alias) command.alias(alias);
    invocation.counted.add(command);
    withLaunchFlags(invocation, command)
      .usage(`[options] [arguments for ${title}...]`)
      .allowUnknownOption()
      .action((args: string[], flags: LaunchFlags) =>
        start(invocation, flags, (bus, options) =>
          bus.launchMany(count, { use: name }, { ...options, args: toolArgs(args) }),
        ),
      );
  }

  const acp = define(program, 'acp', 'Start any ACP agent, headless', 'acp --name gem -- gemini --acp');
  invocation.counted.add(acp);
  withLaunchFlags(invocation, acp)
    .usage('[options] -- COMMAND...')
    .option('--auth-method <id>', 'how it logs in, if it wants to and has several ways')
    .allowExcessArguments()
    .action(({ authMethod, ...flags }: LaunchFlags & { authMethod?: string }, { args: stray }: Command) => {
      const [command, ...args] = invocation.verbatim ?? [];
      if (!command || stray.length > 0)
        throw usage("Put the agent's command after --, as in `hcom-grok acp -- gemini --acp`.");
      return start(invocation, { ...flags, headless: true }, (bus, options) =>
        bus.launchMany(count, { use: 'acp', options: { command, args, authMethod } }, options),
      );
    });

  for (const [verb, summary, example] of [
    ['resume', 'Continue a stopped agent, or any saved session by its id', 'r nova --headless'],
    ['fork', "Start a new agent on a copy of another's conversation", 'f luna --name vega --headless'],
  ] as const)
    withLaunchFlags(invocation, define(program, `${verb} <name> [args...]`, summary, example))
      .alias(verb.charAt(0))
      .usage('NAME|SESSION [options] [arguments for the tool...]')
      .allowUnknownOption()
      .action((name: string, args: string[], flags: LaunchFlags) => {
        if (name.startsWith('-'))
          throw usage(`Put the name first, as in \`hcom-grok ${verb} NAME ${name}\`.`);
        return start(invocation, flags, async (bus, options) => [
          await bus[verb](name, { ...options, args: toolArgs(args) }),
        ]);
      });
}

/** One agent takes this terminal if it can. Any others outlive this process, which prints their names. */
function start(
  invocation: Invocation,
  { name, tag, dir, headless = false, terminal, strategy, json }: LaunchFlags,
  launch: (bus: Bus, options: LaunchOptions) => Promise<Agent[]>,
): Promise<void> {
  const options = { name, tag, cwd: dir, headless, terminal, strategy, detached: 'auto' } as const;
  return withBus(async (bus) => {
    closeOnSignal(bus);
    let agents: Agent[];
    try {
      agents = await launch(bus, options);
    } catch (error) {
      invocation.exitCode = earlyExitCode(error);
      return;
    }
    if (agents[0]?.local) {
      invocation.exitCode = (await agents[0].exited()).code ?? 0;
      return;
    }
    const members = await Promise.all(agents.map((agent) => agent.info()));
    for (const { name, routeReason } of members)
      if (routeReason?.startsWith(CANNOT_SEND)) warn(`${name}: ${routeReason}`);
    if (json) printJson(members);
    else printLines(agents.map((agent) => agent.name));
  });
}

/** The exit code of a tool that ended in this terminal before it was ready. Any other error is thrown again. */
function earlyExitCode(error: unknown): number {
  if (!(error instanceof HcomError)) throw error;
  const code = (error.cause as Partial<Exit> | undefined)?.code;
  if (typeof code !== 'number') throw error;
  if (code !== 0) warn(error.message);
  return code;
}
