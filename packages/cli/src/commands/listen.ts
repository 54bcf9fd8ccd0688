import { type Bus, HcomError, type InboxMessage, USER } from 'hcom-grok';
import { formatMessage } from '../format/message.ts';
import {
  closeOnSignal,
  define,
  existingMember,
  type Invocation,
  refuseInsideAgent,
  refuseJsonMail,
  seconds,
  usage,
  wholeNumber,
  withBus,
  withTimeout,
} from '../invocation.ts';
import { print, printExactly, printJson } from '../output.ts';

interface ListenFlags {
  name?: string;
  tag?: string;
  timeout?: number;
  follow?: boolean;
  json?: boolean;
}

export function addListenCommands({ program }: Invocation): void {
  define(
    program,
    'listen',
    'Print waiting mail, or wait for some',
    'listen --timeout 0',
    'listen --name ci --json --timeout 60',
  )
    .option('--name <name>', 'whose mail; joins under that name (default: user)')
    .option('--tag <tag>', 'join this group too')
    .option('--timeout <seconds>', 'give up after this long; 0 prints only what waits', seconds)
    .option('--follow', 'go on printing mail as it comes')
    .option('--json', 'print a line of {id, from, text, intent, ...} for each message')
    .action((flags: ListenFlags) => withBus((bus) => (bus.insideAgent ? fetchMail : listen)(bus, flags)));

  define(program, 'read', 'Print a message, in parts if it is long', 'read 1', 'read 1 --part 1')
    .argument('<id>', 'the message', wholeNumber)
    .option('--part <number>', 'which part', wholeNumber, 1)
    .option('--json', 'print the whole message as {id, from, text, ...}')
    .action((id: number, { part, json }: { part: number; json?: boolean }) =>
      withBus(async (bus) => {
        refuseJsonMail(bus, json);
        if (!json) return (bus.insideAgent ? printExactly : print)(await (await bus.self()).read(id, part));
        const { deliveries, events, ...message } = await bus.trace(id);
        printJson(message);
      }),
    );

  define(program, 'ack', 'Mark a message as received', 'ack 1')
    .argument('<id>', 'the message', wholeNumber)
    .option('--name <name>', 'its recipient (default: user)')
    .action((id: number, { name }: { name?: string }) =>
      withBus(async (bus) => {
        await (await existingMember(bus, name)).ack(id);
        print(`Acknowledged message ${id}.`);
      }),
    );
}

const noMail = (name: string, timeout: number | undefined) =>
  `No mail for ${name} within ${timeout} s. Listen again, or give a longer --timeout.`;

async function listen(bus: Bus, { name = USER, tag, timeout, follow, json }: ListenFlags): Promise<void> {
  const member = await bus.join(name, { tag });
  closeOnSignal(bus);
  let printed = 0;
  const take = async ({ ack, ...message }: InboxMessage) => {
    if (json) printJson(message);
    else print(formatMessage(message));
    printed++;
    await ack();
  };
  const takeWaiting = async () => {
    for await (const message of member.inbox({ wait: false })) await take(message);
  };
  const takeNew = async (signal: AbortSignal | undefined) => {
    for await (const message of member.inbox({ signal })) {
      await take(message);
      if (!follow) break;
    }
  };

  await takeWaiting();
  if (printed > 0 && !follow) return;
  try {
    await withTimeout(timeout, takeNew, () => noMail(member.name, timeout));
    await takeWaiting();
  } catch (error) {
    if (!(printed > 0 && error instanceof HcomError && error.code === 'timeout')) throw error;
  }
}

// Even `--timeout 0` must leave time for one look at the store.
const LEAST_FETCH_SECONDS = 0.5;

/** Inside an agent the text is printed for the model, and the host acknowledges it when the model has it. */
async function fetchMail(bus: Bus, { name, tag, timeout, follow, json }: ListenFlags): Promise<void> {
  const member = await existingMember(bus, name);
  if (tag !== undefined) refuseInsideAgent(bus, '--tag', 'Its tag is set at launch.');
  if (follow) throw usage('Inside an agent, mail arrives by itself.', 'Leave out --follow.');
  refuseJsonMail(bus, json);
  const limit = timeout === undefined ? undefined : Math.max(timeout, LEAST_FETCH_SECONDS);
  const fetch = (signal: AbortSignal | undefined) => member.fetch({ signal });
  printExactly(await withTimeout(limit, fetch, () => noMail(member.name, timeout)));
}
