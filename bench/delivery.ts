import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { type LaunchOptions, openBus } from 'hcom-grok';
import { grok, SENTINEL } from 'hcom-grok/grok';
import type { Lab, Script } from 'hcom-grok/testing';
import { bareAttached, bareTerminal, grokLab, untilEmpty } from './bare-grok.ts';
import { alternate, CLI, type Result, timeToModel } from './measure.ts';

/** Grok draws and writes for a while after a turn, which must not run into the other side's sample. */
const REST_MS = 150;
const LARGE = 'const total = items.reduce((sum, item) => sum + item.price, 0);\n'.repeat(300);

/** An agent in a terminal, hosted by another process, and a member to send to it. */
async function hosted(options: LaunchOptions, script?: Script) {
  const lab = await grokLab(script);
  const bus = await openBus({ env: lab.env });
  const lead = await bus.join('lead');
  const agent = await bus.launch(grok(), {
    name: 'luna',
    cwd: lab.cwd,
    terminal: 'hidden',
    detached: true,
    ...options,
  });
  const close = async () => {
    await agent.stop();
    await bus.close();
    await lab.close();
  };
  // Nothing here waits on the bus during a sample, as a sender that follows the log would be woken by it.
  const send = async (text: string) => void (await lead.send('luna', text));
  return { lab, agent, send, [Symbol.asyncDispose]: close };
}

export async function idle(): Promise<Result[]> {
  await using ours = await hosted({});
  await using lab = await grokLab();
  await using bare = await bareAttached(lab);
  const byCli = (text: string) =>
    promisify(execFile)(process.execPath, [CLI, 'send', '@luna', '--', text], { env: ours.lab.env });
  const row = (name: string, send: (text: string) => unknown, body: string, rounds: number) =>
    alternate(
      name,
      {
        ours: (round) => timeToModel(ours.lab, `${name} ${round}. ${body}`, send),
        baseline: (round) => timeToModel(lab, `${name} ${round}. ${body}`, bare.prompt),
      },
      { rounds, restMs: REST_MS },
    );
  return [
    await row('SDK send to model request, idle TUI', ours.send, '', 80),
    await row('CLI send to model request, idle TUI', byCli, '', 20),
    await row('SDK send of 19 KB to model request, idle TUI', ours.send, LARGE, 15),
  ];
}

export async function sentinel(): Promise<Result[]> {
  await using ours = await hosted({ strategy: 'sentinel' });
  await using lab = await grokLab();
  const mail = join(lab.home, 'mail.json');
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: `cat ${mail}` }] }] };
  mkdirSync(join(lab.home, '.grok', 'hooks'));
  writeFileSync(join(lab.home, '.grok', 'hooks', 'cat.json'), JSON.stringify({ hooks }));
  lab.model.script = ({ fresh }) => void (fresh.includes(SENTINEL) || writeFileSync(mail, ''));
  const terminal = await bareTerminal(lab, ['--no-leader', '--session-id', randomUUID()]);
  const bare = (text: string) => {
    writeFileSync(
      mail,
      JSON.stringify({ hookSpecificOutput: { hookEventName: 'Stop', additionalContext: text } }),
    );
    terminal.write(`${SENTINEL}\r`);
  };
  try {
    const sides = {
      ours: (round: number) => timeToModel(ours.lab, `Round ${round}.`, ours.send),
      baseline: async (round: number) => {
        await untilEmpty(terminal);
        return timeToModel(lab, `Round ${round}.`, bare);
      },
    };
    return [await alternate('The same by sentinel', sides, { restMs: REST_MS })];
  } finally {
    await terminal.stop();
  }
}

const CALLS = 15;

function longTurn(): Script {
  let calls = Number.POSITIVE_INFINITY;
  return ({ fresh }) => {
    if (fresh.includes('Get to work')) calls = 0;
    return ++calls <= CALLS ? { run: `sleep 1; echo ${calls}` } : undefined;
  };
}

/** Both sides get messages at the same moments, spread evenly over the turn and out of step with its calls. */
export async function busy(): Promise<Result[]> {
  await using ours = await hosted({ args: ['--always-approve'] }, longTurn());
  await using lab = await grokLab(longTurn());
  await using bare = await bareAttached(lab, ['--always-approve']);
  const during = async (where: Lab, send: (text: string) => unknown) => {
    send('Get to work.');
    await where.model.received('Get to work.');
    const moments = Array.from({ length: 19 }, (_, index) => 100 + index * 730);
    return Promise.all(moments.map((ms) => sleep(ms).then(() => timeToModel(where, `At ${ms} ms.`, send))));
  };
  const [fast, queued] = await Promise.all([during(ours.lab, ours.send), during(lab, bare.prompt)]);
  return [{ name: 'The same, busy agent', ours: fast, baseline: queued, unit: 'ms' }];
}
