import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import { CAST, TOOLS } from './cast.ts';
import { formatOutcome, passed } from './report.ts';
import type { Ack } from './seat.ts';
import { soak } from './soak.ts';

function wholeNumber(typed: string): number {
  if (!/^\d{1,9}$/.test(typed)) throw new InvalidArgumentError('Give a whole number.');
  return Number(typed);
}

function toolList(typed: string): string[] {
  const tools = typed.split(',').map((tool) => tool.trim().toLowerCase());
  if (!tools.every((tool) => TOOLS.some((known) => known === tool)))
    throw new InvalidArgumentError(`Give some of ${TOOLS.join(',')}.`);
  return tools;
}

const { seed, messages, ack, tools, minutes, evidence } = new Command('soak')
  .description('Sends mail among real agents under faults, and judges it by what the model received.')
  .option('--seed <number>', 'decides the messages and the faults', wholeNumber, randomInt(1e9))
  .option('--messages <count>', 'how many to plan', wholeNumber, 5000)
  .addOption(
    new Option('--ack <policy>', 'onHandoff should fail')
      .choices(['onReceipt', 'onHandoff'])
      .default('onReceipt'),
  )
  .option('--tools <list>', 'the tools to run', toolList, [...TOOLS])
  .option('--minutes <count>', 'give up after this long', wholeNumber, 20)
  .option(
    '--evidence <folder>',
    "keep the event log, the conversations and the tools' files here, even on a pass",
  )
  .parse()
  .opts<{ seed: number; messages: number; ack: Ack; tools: string[]; minutes: number; evidence?: string }>();

console.log(`soak --seed ${seed} --messages ${messages} --ack ${ack} --tools ${tools.join(',')}`);
const stop = new AbortController();
setTimeout(() => stop.abort(new Error(`it took over ${minutes} minutes`)), minutes * 60_000).unref();
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => stop.abort(new Error(`it got ${signal}`)));

const cast = CAST.filter(({ tool }) => tools.includes(tool));
const outcome = await soak({ seed, messages, ack, cast, evidence, signal: stop.signal });
console.log(formatOutcome(outcome));
process.exitCode = passed(outcome) ? 0 : 1;
