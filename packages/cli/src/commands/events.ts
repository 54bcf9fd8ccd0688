import type { Command } from 'commander';
import {
  type Bus,
  type BusEvent,
  EVENT_TYPES,
  type EventFilter,
  HcomError,
  STATUSES,
  waitForEvent,
} from 'hcom-grok';
import { formatEvent, formatSubscriptions } from '../format/events.ts';
import {
  closeOnSignal,
  DEFAULT_WAIT_SECONDS,
  define,
  existingMember,
  type Invocation,
  seconds,
  usage,
  wholeNumber,
  withBus,
  withTimeout,
} from '../invocation.ts';
import { print, printJson } from '../output.ts';

interface FilterFlags {
  agent?: EventFilter['members'];
  type?: EventFilter['types'];
  status?: EventFilter['statuses'];
  message?: number;
}

interface EventFlags extends FilterFlags {
  last?: number;
  after?: number;
  wait?: true | number;
  follow?: boolean;
  timeout?: number;
  json?: boolean;
}

interface SubscriberFlags extends FilterFlags {
  name?: string;
  once?: boolean;
  json?: boolean;
}

const DEFAULT_LAST = 20;

const commaList = (typed: string, earlier: string[] = []) => [
  ...earlier,
  ...typed.split(',').map((word) => word.trim().toLowerCase()),
];

const withFilterFlags = (command: Command, types: readonly string[]) =>
  command
    .option('--agent <names>', 'about these members, with commas between', commaList)
    .option('--type <types>', types.join(', '), commaList)
    .option('--status <statuses>', STATUSES.join(', '), commaList);

function filterOf({ agent, type, status, message }: FilterFlags): EventFilter {
  if (status && type && !type.includes('status'))
    throw usage('--status matches only events of the type status.', 'Leave out --type.');
  return { members: agent, types: type, statuses: status, messageId: message };
}

export function addEventCommands({ program }: Invocation): void {
  const examples = ['events --last 5', 'events --agent luna --status idle,blocked --wait 600'];
  const events = withFilterFlags(
    define(program, 'events', 'Print the log, wait for an event, or subscribe', ...examples),
    EVENT_TYPES,
  )
    .option('--message <id>', 'about this message', wholeNumber)
    .option('--last <count>', `how many past events (default: ${DEFAULT_LAST})`, wholeNumber)
    .option('--after <id>', 'start after this event; 0 for all', wholeNumber)
    .option('--wait [seconds]', `print the next one and exit (${DEFAULT_WAIT_SECONDS} s at most)`, seconds)
    .option('--follow', 'print new events as they come')
    .option('--timeout <seconds>', 'the limit for --wait or --follow', seconds)
    .option('--json', 'print a line of {id, at, type, member, ...} for each event')
    .action((flags: EventFlags) => withBus((bus) => showEvents(bus, flags)));

  const subscriber = (signature: string, summary: string, example: string) =>
    define(events, signature, summary, example).option('--name <name>', 'the subscriber (default: user)');

  withFilterFlags(
    subscriber(
      'sub',
      'Have matching events sent to you as mail',
      'events sub --agent luna --status idle --once',
    ),
    ['status (default)', 'tool', 'edit', 'turn'],
  )
    .option('--once', 'end after the first hit')
    .option('--json', 'print {id, member, filter, once}')
    .action((flags: SubscriberFlags) =>
      withBus(async (bus) => {
        const member = await existingMember(bus, flags.name);
        const subscription = await member.subscribe(filterOf(flags), { once: flags.once });
        if (flags.json) printJson(subscription);
        else print(`Subscription ${subscription.id}: each hit comes to ${member.name} as mail.`);
      }),
    );

  subscriber('subs', 'Show your subscriptions', 'events subs')
    .option('--json', 'print [{id, member, filter, once}]')
    .action(({ name, json }: SubscriberFlags) =>
      withBus(async (bus) => {
        const subscriptions = await (await existingMember(bus, name)).subscriptions();
        if (json) printJson(subscriptions);
        else print(formatSubscriptions(subscriptions));
      }),
    );

  subscriber('unsub', 'End a subscription', 'events unsub 1')
    .argument('<id>', 'the subscription', wholeNumber)
    .action((id: number, { name }: SubscriberFlags) =>
      withBus(async (bus) => {
        await (await existingMember(bus, name)).unsubscribe(id);
        print(`Ended subscription ${id}.`);
      }),
    );
}

async function showEvents(bus: Bus, flags: EventFlags): Promise<void> {
  const { last, after, wait, follow, timeout, json } = flags;
  const filter = filterOf(flags);
  const show = (event: BusEvent) => (json ? printJson(event) : print(formatEvent(event)));
  if (last !== undefined && after !== undefined) throw usage('Give --last or --after, not both.');

  if (wait !== undefined || (timeout !== undefined && !follow)) {
    if (follow || last !== undefined)
      throw usage('--wait prints one event.', 'Leave out --follow and --last.');
    const limit = timeout ?? (typeof wait === 'number' ? wait : DEFAULT_WAIT_SECONDS);
    const why = () => `No matching event came within ${limit} s. Check the names, or wait longer.`;
    return show(await withTimeout(limit, (signal) => waitForEvent(bus, { ...filter, after, signal }), why));
  }

  const count = last ?? (follow || after !== undefined ? 0 : DEFAULT_LAST);
  const stream = async (signal: AbortSignal | undefined) => {
    // The stream takes its position first, so no event falls between the past and the new.
    const news = bus.events({ ...filter, after, follow: follow ?? false, signal });
    const past = count > 0 ? await bus.recent(count, filter) : [];
    past.forEach(show);
    if (follow || after !== undefined)
      for await (const event of news) if (event.id > (past.at(-1)?.id ?? 0)) show(event);
  };
  if (follow) closeOnSignal(bus);
  await withTimeout(timeout, stream, () => '').catch((error) => {
    if (!(error instanceof HcomError && error.code === 'timeout')) throw error;
  });
}
