import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { openBus, type Tool } from 'hcom-grok';
import { claude } from 'hcom-grok/claude';
import { codex } from 'hcom-grok/codex';
import { grok } from 'hcom-grok/grok';
import {
  createLab,
  installClaude,
  installCodex,
  installGrok,
  type Lab,
  processesOf,
} from 'hcom-grok/testing';
import { grokLab } from './bare-grok.ts';
import type { Result } from './measure.ts';

const FLEET = 50;
const WINDOWS = 6;
const WINDOW_MS = 4000;

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
const proc = (pid: number | string, file: string) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
/** Pages of the programs' files are shared with every other copy of them, and are left out. */
const privateMb = (pid: number) =>
  Number(/^Private_Dirty: +(\d+)/m.exec(proc(pid, 'smaps_rollup'))?.[1]) / 1024;
const cpuMs = (pid: number) =>
  sum(
    readdirSync(`/proc/${pid}/task`).map((task) => Number.parseInt(proc(pid, `task/${task}/schedstat`), 10)),
  ) / 1e6;

function hostOf(lab: Lab): number {
  const host = processesOf(lab).find(({ command }) => command.endsWith('/host.js'));
  if (!host) throw new Error('The detached host is not running.');
  return host.pid;
}

const reapersOf = (host: number) =>
  proc(host, `task/${host}/children`)
    .split(' ')
    .filter((pid) => pid && proc(pid, 'cmdline').includes('hcom-grok-reaper'))
    .map(Number);

async function idleShare(name: string, pid: number): Promise<Result> {
  const ours = [];
  for (let window = 0; window < WINDOWS; window++) {
    const before = cpuMs(pid);
    await sleep(WINDOW_MS);
    ours.push((100 * (cpuMs(pid) - before)) / WINDOW_MS);
  }
  return { name, ours, baseline: [], unit: '% of a core' };
}

export async function footprint(): Promise<Result[]> {
  return [
    ...(await fleet()),
    await idleTerminal('Grok', installGrok, grok()),
    await idleTerminal('Claude Code', installClaude, claude()),
    await idleTerminal('Codex', installCodex, codex()),
  ];
}

async function fleet(): Promise<Result[]> {
  await using lab = await grokLab(({ agent }) => `I am ${agent}.`);
  await using bus = await openBus({ env: lab.env });
  try {
    const lead = await bus.join('lead');
    const agents = await bus.launchMany(FLEET, grok(), {
      name: 'w',
      cwd: lab.cwd,
      headless: true,
      detached: true,
    });
    const replies = await Promise.all(agents.map(({ name }) => lead.ask(name, 'Who are you?')));
    if (replies.some(({ from, text }) => text !== `I am ${from}.`))
      throw new Error('An agent gave the wrong answer.');
    await Promise.all(agents.map((agent) => agent.idle()));
    const pids = [...processesOf(lab).map(({ pid }) => pid), ...reapersOf(hostOf(lab))];
    const name = `Private memory of each of ${FLEET} headless agents that all answered an ask, host included`;
    const memory = { name, ours: [sum(pids.map(privateMb)) / FLEET], baseline: [], unit: 'MB' };
    return [memory, await idleShare(`An idle host of ${FLEET} agents`, hostOf(lab))];
  } finally {
    await bus.kill('all');
  }
}

async function idleTerminal(
  name: string,
  install: (lab: Lab) => Promise<unknown>,
  tool: Tool,
): Promise<Result> {
  await using lab = await createLab();
  await install(lab);
  await using bus = await openBus({ env: lab.env });
  await using agent = await bus.launch(tool, { cwd: lab.cwd, terminal: 'hidden', detached: true });
  await (await bus.self()).ask(agent.name, 'Ready?');
  return await idleShare(`An idle host of one ${name} TUI`, hostOf(lab));
}
