import { cp, mkdir, mkdtemp, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Bus, openBus } from 'hcom-grok';
import { createLab, type Lab } from 'hcom-grok/testing';
import type { Role } from './cast.ts';
import { planRun } from './plan.ts';
import { type Outcome, passed } from './report.ts';
import { Run } from './run.ts';
import type { Ack } from './seat.ts';
import { setStage } from './stage.ts';

/** Half of the usual, so that every agent compacts several times. */
const WINDOW = 100_000;

export interface SoakOptions {
  seed: number;
  messages: number;
  ack: Ack;
  cast: readonly Role[];
  /** Ends the run early, which fails it. */
  signal: AbortSignal;
  /**
   * A folder for the event log, the faults, the last screens and conversations, and the tools' own files.
   * Without it, a failed run keeps them in a new temporary folder.
   */
  evidence?: string;
}

export async function soak({ seed, messages, ack, cast, signal, evidence }: SoakOptions): Promise<Outcome> {
  const began = performance.now();
  await using lab = await createLab(undefined, { window: WINDOW });
  const hostProgram = await setStage(lab, cast);
  await using bus = await openBus({ env: lab.env });
  const run = new Run(cast, { lab, bus, ack, hostProgram }, signal);
  const screens = new Map<string, string>();
  try {
    await run.perform(planRun(seed, messages, cast));
    for (const { name, terminal } of run.seats) screens.set(name, await terminal.text());
  } finally {
    await run.close();
  }

  const { letters } = run.judge;
  const outcome = {
    seconds: (performance.now() - began) / 1000,
    sent: letters.length,
    sentByAgents: letters.filter(({ from }) => run.minds.has(from)).length,
    ...run.tallies,
    weights: Object.fromEntries(
      run.seats.filter(({ role }) => role.steady).map(({ name, weights }) => [name, weights]),
    ),
    findings: run.judge.verdict(),
    troubles: run.troubles,
  };
  if (!evidence && passed(outcome)) return outcome;
  const folder = evidence ?? (await mkdtemp(join(tmpdir(), `soak-${seed}-`)));
  await saveEvidence(folder, { run, bus, lab, screens });
  return { ...outcome, evidence: folder };
}

async function saveEvidence(
  folder: string,
  { run, bus, lab, screens }: { run: Run; bus: Bus; lab: Lab; screens: Map<string, string> },
): Promise<void> {
  const save = (file: string, lines: readonly string[]) =>
    writeFile(join(folder, file), `${lines.join('\n')}\n`);
  const events: string[] = [];
  for await (const event of bus.events({ after: 0, follow: false })) events.push(JSON.stringify(event));
  await mkdir(folder, { recursive: true });
  await save('events.jsonl', events);
  await save('faults.txt', run.diary);
  for (const [name, screen] of screens) await save(`${name}.screen.txt`, [screen]);
  for (const [name, { conversation }] of run.minds)
    await save(
      `${name}.jsonl`,
      conversation.map((message) => JSON.stringify(message)),
    );
  // Sockets and pipes cannot be copied.
  const isPlain = (path: string) =>
    stat(path).then(
      (entry) => entry.isFile() || entry.isDirectory(),
      () => false,
    );
  await cp(lab.home, join(folder, 'home'), {
    recursive: true,
    filter: (path) => !path.endsWith('node_modules') && isPlain(path),
  });
}
