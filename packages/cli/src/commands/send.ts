import type { Command } from 'commander';
import { type Bus, foldName, type Intent } from 'hcom-grok';
import { type BodyFlags, readBody } from '../body.ts';
import {
  closeOnSignal,
  DEFAULT_WAIT_SECONDS,
  define,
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

interface MessageFlags extends BodyFlags {
  from?: string;
  thread?: string;
  timeout?: number;
  json?: boolean;
}

interface SendFlags extends MessageFlags {
  intent?: Intent;
  replyTo?: number;
  key?: string;
  wait?: true | number | string;
}

const withMessageFlags = ({ literal }: Invocation, command: Command) => {
  literal.add(command);
  return command
    .option('--stdin', 'take the text from standard input')
    .option('--file <path>', 'take the text from a file')
    .option('--from <name>', 'speak under this name (default: user)')
    .option('--thread <label>', 'the thread that it belongs to');
};

export function addSendCommands(invocation: Invocation): void {
  const { program } = invocation;
  withMessageFlags(
    invocation,
    define(
      program,
      'send [recipients...]',
      'Send a message to @names, @tags or @all',
      "send @luna -- 'The build is green.'",
      'send @luna --intent request --wait 30 --file notes.md',
    ),
  )
    .usage('@NAME... [options] -- TEXT')
    .option('--intent <intent>', 'request, inform (default) or ack', (typed) => typed.toLowerCase())
    .option('--reply-to <id>', 'the message that this answers', wholeNumber)
    .option('--key <key>', 'a resend with the same key is the same message')
    .option('--wait [seconds]', `wait until it is delivered (${DEFAULT_WAIT_SECONDS} s at most)`, (typed) =>
      typed.startsWith('@') ? typed : seconds(typed),
    )
    .option('--timeout <seconds>', 'the same as --wait SECONDS', seconds)
    .option('--json', 'print {id, to}')
    .action((recipients: string[], flags: SendFlags) => {
      // In `--wait @luna`, the name was taken for the optional number.
      const to = checkRecipients(typeof flags.wait === 'string' ? [flags.wait, ...recipients] : recipients);
      return withBus((bus) => send(bus, to, invocation.verbatim, flags));
    });

  withMessageFlags(
    invocation,
    define(
      program,
      'ask [recipient...]',
      'Send a request and print its reply',
      "ask @luna -- 'Are you done?'",
    ),
  )
    .usage('@NAME [options] -- TEXT')
    .option('--timeout <seconds>', 'give up after this long', seconds)
    .option('--json', 'print the reply as {id, from, text, ...}')
    .action((recipients: string[], flags: MessageFlags) => {
      const [to = '', ...others] = checkRecipients(recipients);
      if (others.length > 0) throw usage('Ask one member at a time, or use `send --intent request`.');
      return withBus((bus) => ask(bus, to, invocation.verbatim, flags));
    });
}

function checkRecipients(words: string[]): string[] {
  const stray = words.find((word) => !/^@\S+$/.test(word));
  if (stray !== undefined)
    throw usage(
      `${JSON.stringify(stray.slice(0, 40))} is not an @name.`,
      'Put each recipient as @NAME, and the text after --.',
    );
  if (words.length === 0)
    throw usage('There is no recipient.', "Name one as @NAME, quoted ('@NAME') if your shell swallows it.");
  return words;
}

async function compose(bus: Bus, words: string[] | undefined, flags: MessageFlags) {
  if (flags.from !== undefined) refuseInsideAgent(bus, '--from', 'It always sends under its own name.');
  if (flags.file !== undefined) refuseInsideAgent(bus, '--file', 'Send the path, or the text by --stdin.');
  const text = await readBody(words, flags);
  return { text, sender: await (flags.from === undefined ? bus.self() : bus.as(flags.from)) };
}

async function send(bus: Bus, recipients: string[], words: string[] | undefined, flags: SendFlags) {
  const { intent, replyTo, thread, key, wait, timeout, json } = flags;
  const { text, sender } = await compose(bus, words, flags);
  const { id, to, delivered } = await sender.send(recipients, text, { intent, replyTo, thread, key });
  if (json) printJson({ id, to });
  else print(`Sent message ${id} to ${to.join(', ')}.`);
  if (wait === undefined && timeout === undefined) return;

  const limit = timeout ?? (typeof wait === 'number' ? wait : DEFAULT_WAIT_SECONDS);
  const whyNot = async () => {
    const late = (await bus.trace(id)).deliveries.filter(({ state }) => state !== 'delivered');
    const reasons = late.map(({ to, state, reason }) => `${to}: ${state}${reason ? `, ${reason}` : ''}`);
    return `Message ${id} was not delivered within ${limit} s (${reasons.join('; ')}). It is kept: see \`hcom-grok trace ${id}\`.`;
  };
  await withTimeout(limit, (signal) => delivered({ signal }), whyNot);
  if (!json) print('Delivered.');
}

async function ask(bus: Bus, to: string, words: string[] | undefined, flags: MessageFlags) {
  const { thread, timeout, json } = flags;
  refuseJsonMail(bus, json);
  const { text, sender } = await compose(bus, words, flags);
  const reply = await withTimeout(
    timeout,
    (expired) => {
      // Withdrawing the request makes a late reply ordinary mail, and lets the other side ask without a
      // deadlock.
      const stop = new AbortController();
      const asking = sender.ask(to, text, {
        thread,
        signal: expired ? AbortSignal.any([expired, stop.signal]) : stop.signal,
      });
      closeOnSignal(bus, () => {
        stop.abort();
        return asking;
      });
      return asking;
    },
    () =>
      `${foldName(to)} did not answer within ${timeout} s. A late reply comes as mail: see \`hcom-grok listen\`.`,
  );
  if (sender.hosted) printExactly(await sender.read(reply.id));
  else if (json) printJson(reply);
  else print(reply.text);
}
