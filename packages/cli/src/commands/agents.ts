import { existsSync } from 'node:fs';
import { InvalidArgumentError } from 'commander';
import { type Bus, foldName, killAgents, readTranscriptFile, type TranscriptRange } from 'hcom-grok';
import { formatExchange } from '../format/transcript.ts';
import { define, type Invocation, refuseInsideAgent, wholeNumber, withBus } from '../invocation.ts';
import { oneLine, print, printJson } from '../output.ts';

interface TranscriptFlags {
  last?: true | number;
  detailed?: boolean;
  json?: boolean;
}

export function addAgentCommands({ program }: Invocation): void {
  define(
    program,
    'transcript',
    "Print an agent's conversation, or a transcript file's",
    'transcript luna --last 3',
    'transcript luna 1-2 --detailed',
  )
    .argument('<name|file>', 'an agent, running or stopped, or a file')
    .argument('[N-M]', 'which exchanges: N, N-M, or N- to the end', parseRange)
    .option('--last [count]', 'only the last ones (default: 1)', wholeNumber)
    .option('--detailed', "add each tool's input, result and edits")
    .option('--json', 'print [{user, assistant, tools: [{name, isError, ...}], ...}]')
    .action((source: string, range: TranscriptRange | undefined, { last, detailed, json }: TranscriptFlags) =>
      withBus(async (bus) => {
        const exchanges = await readExchanges(bus, source, { ...range, last: last === true ? 1 : last });
        if (json) printJson(exchanges);
        else print(exchanges.map((one) => formatExchange(one, { detailed })).join('\n\n') || 'No exchanges.');
      }),
    );

  define(program, 'term <name>', "Print an agent's screen", 'term luna')
    .option('--json', 'print {name, screen}')
    .action((name: string, { json }: { json?: boolean }) =>
      withBus(async (bus) => {
        const agent = await bus.agent(name);
        const screen = await agent.screen();
        if (json) printJson({ name: agent.name, screen });
        else print(screen.trimEnd());
      }),
    );

  for (const [verb, summary, done] of [
    ['approve', "Allow a headless agent's permission request, once", 'Approved'],
    ['deny', "Refuse a headless agent's permission request", 'Denied'],
  ] as const)
    define(program, `${verb} <name>`, summary, `${verb} luna`)
      .option('--json', 'print the request as {title, tool, input}')
      .action((name: string, { json }: { json?: boolean }) =>
        withBus(async (bus) => {
          const request = await (await bus.agent(name))[verb]();
          if (json) printJson(request);
          else print(`${done}: ${oneLine(request.title)}`);
        }),
      );

  define(program, 'interrupt <name>', "End an agent's turn", 'interrupt luna').action((name: string) =>
    withBus(async (bus) => {
      const agent = await bus.agent(name);
      await agent.interrupt();
      print(`Interrupted ${agent.name}.`);
    }),
  );

  define(
    program,
    'kill <names...>',
    'End agents by name, by tag, or all; their mail is kept',
    'kill luna',
    'kill all',
  )
    .option('--json', 'print the names that were ended')
    .action(async (targets: string[], { json }: { json?: boolean }) => {
      const names = await killAgents(targets);
      if (json) printJson(names);
      else print(names.length > 0 ? `Ended ${names.join(', ')}.` : 'No such agent was running.');
    });
}

function parseRange(typed: string): TranscriptRange {
  const [, first, dash, last] = /^(\d+)(?:(-)(\d+)?)?$/.exec(typed) ?? [];
  const from = Number(first);
  const to = last ? Number(last) : dash ? undefined : from;
  if (!(from >= 1) || (to ?? from) < from)
    throw new InvalidArgumentError('Give N or N-M, counting up from 1');
  return { from, to };
}

/** A member's name wins over a file of that name, which `./NAME` still reaches. */
async function readExchanges(bus: Bus, source: string, range: TranscriptRange) {
  const isPath =
    /[./\\]/.test(source) ||
    (!bus.insideAgent &&
      existsSync(source) &&
      !(await bus.members({ all: true })).some(({ name }) => name === foldName(source)));
  if (!isPath) return bus.transcript(source, range);
  refuseInsideAgent(bus, 'a file here', "Give an agent's name.");
  return readTranscriptFile(source, range);
}
