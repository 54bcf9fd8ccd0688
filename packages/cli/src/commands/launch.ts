import type { Command } from 'commander';
import {
  type Agent,
  type Bus,
  CANNOT_SEND,
  type Exit,
  HcomError,
  type LaunchOptions,
  type Tool,
} from 'hcom-grok';
import { closeOnSignal, define, type Invocation, usage, withBus } from '../invocation.ts';
import { printJson, printLines, warn } from '../output.ts';

interface LaunchFlags extends Pick<LaunchOptions, 'name' | 'tag' | 'headless' | 'strategy'> {
  dir?: string;
  terminal?: string;
  json?: boolean;
}

const TOOLS: Record<string, { title: string; alias?: string; load(): Promise<Tool> }> = {
  grok: {
    title: 'Grok Build',
    alias: 'grok-build',
    load: async () => (await import('hcom-grok/grok')).grok(),
  },
  claude: { title: 'Claude Code', load: async () => (await import('hcom-grok/claude')).claude() },
  codex: { title: 'Codex', load: async () => (await import('hcom-grok/codex')).codex() },
};

function withLaunchFlags({ literal }: Invocation, command: Command): Command {
  literal.add(command);
  return command
    .option('--name <name>', 'its name; several are NAME-1, NAME-2 and so on (default: a new one)')
    .option('--tag <tag>', 'the group that @TAG reaches')
    .option('--dir <folder>', 'the folder that it works in')
    .option('--headless', 'no terminal: return once it is ready')
    .option('--terminal <where>', 'here, tmux, hidden, or a command that opens a window')
    .option('--strategy <name>', "how mail gets in: auto, retrieval, or one of the tool's own")
    .option('--json', 'print the new members as `list --json` does');
}

export function addLaunchCommands(invocation: Invocation): void {
  const { program, count = 1 } = invocation;
  const toolArgs = (args: string[]) => (invocation.verbatim ? [...args, '--', ...invocation.verbatim] : args);

  for (const [name, { title, alias, load }] of Object.entries(TOOLS)) {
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
        start(invocation, flags, async (bus, options) =>
          bus.launchMany(count, await load(), { ...options, args: toolArgs(args) }),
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
      return start(invocation, { ...flags, headless: true }, async (bus, options) =>
        bus.launchMany(count, (await import('hcom-grok/acp')).acp({ command, args, authMethod }), options),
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
  const options = { name, tag, cwd: dir, headless, terminal, strategy };
  return withBus(async (bus) => {
    const alone = (invocation.count ?? 1) === 1;
    const spare = alone && !headless && !bus.insideAgent && process.stdin.isTTY && process.stdout.isTTY;
    if (terminal === 'here' || (terminal === undefined && spare)) {
      closeOnSignal(bus);
      invocation.exitCode = await exitCodeOf(launch(bus, { ...options, terminal: 'here' }));
      return;
    }
    const agents = await launch(bus, { ...options, detached: true });
    const members = await Promise.all(agents.map((agent) => agent.info()));
    for (const { name, routeReason } of members)
      if (routeReason?.startsWith(CANNOT_SEND)) warn(`${name}: ${routeReason}`);
    if (json) printJson(members);
    else printLines(agents.map((agent) => agent.name));
  });
}

async function exitCodeOf(launching: Promise<Agent[]>): Promise<number> {
  try {
    const [agent] = await launching;
    return (await agent?.exited())?.code ?? 0;
  } catch (error) {
    const code = error instanceof HcomError ? (error.cause as Partial<Exit> | undefined)?.code : undefined;
    if (typeof code !== 'number') throw error;
    if (code !== 0) warn((error as HcomError).message);
    return code;
  }
}
