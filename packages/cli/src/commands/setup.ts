import { Argument } from 'commander';
import { type Config, diagnose, joinPrimer, loadConfig } from 'hcom-grok';
import { table } from '../format/text.ts';
import { define, type Invocation, usage, withBus } from '../invocation.ts';
import { print, printJson, printLines } from '../output.ts';

const HOOK_ACTIONS = { add: 'addHooks', remove: 'removeHooks', status: 'hookStatus' } as const;
const HOOK_STATES = {
  current: 'installed',
  missing: 'not installed',
  outdated: 'out of date (run `hcom-grok hooks add`)',
  foreign: "not installed, and this file is not hcom-grok's (rename it)",
};

export function addSetupCommands(invocation: Invocation): void {
  const { program } = invocation;
  define(
    program,
    'join',
    'Print instructions for an agent or script that joins by hand',
    'join --name cursor',
  )
    .requiredOption('--name <name>', 'the name that it takes')
    .option('--tag <tag>', 'the group that @TAG reaches')
    .action(({ name, tag }: { name: string; tag?: string }) =>
      withBus(async (bus) => print(joinPrimer((await bus.join(name, { tag })).name))),
    );

  define(
    program,
    'hooks',
    "Add, remove or check Grok's hooks; other tools get theirs at launch",
    'hooks add grok',
  )
    .addArgument(new Argument('[action]').choices(Object.keys(HOOK_ACTIONS)).default('status'))
    .addArgument(new Argument('[tool]').choices(['grok', 'grok-build']))
    .option('--json', 'print {path, state}')
    .action(async (action: keyof typeof HOOK_ACTIONS, _tool: unknown, { json }: { json?: boolean }) => {
      const adapter = await import('hcom-grok/grok');
      const status = adapter[HOOK_ACTIONS[action]]({ GROK_HOME: await adapter.grokHome() });
      if (json) printJson(status);
      else print(`Grok's hooks are ${HOOK_STATES[status.state]}: ${status.path}`);
    });

  define(program, 'config [key]', 'Show each setting and where it comes from', 'config', 'config max_hops')
    .option('--json', 'print {path, values, sources}, or {value, source} for a key')
    .action((key: string | undefined, { json }: { json?: boolean }) => showConfig(key, json));

  define(program, 'status', 'Check the install, and name the fix for what is wrong', 'status')
    .option('--json', 'print [{name, state, detail, fix}]')
    .action(async ({ json }: { json?: boolean }) => {
      const checks = await diagnose();
      if (checks.some(({ state }) => state === 'fail')) invocation.exitCode = 1;
      if (json) return printJson(checks);
      const rows = checks.flatMap(({ state, name, detail, fix }) => [
        [state, name, detail],
        ...(fix ? [['', '', `Fix: ${fix}`]] : []),
      ]);
      printLines(table(rows));
    });
}

function showConfig(typed: string | undefined, json: boolean | undefined): void {
  const config = loadConfig();
  const { path, values, sources } = config;
  const keys = Object.keys(values) as (keyof Config)[];
  if (typed === undefined) {
    if (json) printJson(config);
    else
      printLines([
        `# ${path}`,
        ...keys.map((key) => `${key} = ${JSON.stringify(values[key])}  # ${sources[key]}`),
      ]);
    return;
  }
  const key = keys.find((known) => known === typed.toLowerCase().replaceAll('-', '_'));
  if (!key) throw usage(`There is no setting ${JSON.stringify(typed)}.`, `The keys are ${keys.join(', ')}.`);
  const value = values[key];
  if (json) printJson({ value, source: sources[key] });
  else print(typeof value === 'string' ? value : JSON.stringify(value));
}
