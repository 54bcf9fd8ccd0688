// npm run bench [-- SUITE...]. Prints a Markdown table, and exits with 1 if a target is missed.
// It runs without the paths of tsconfig.json, so `hcom-grok` is the built package.
import { availableParallelism, cpus, loadavg } from 'node:os';
import { ask } from './ask.ts';
import { claude } from './claude.ts';
import { codex } from './codex.ts';
import { busy, idle, sentinel } from './delivery.ts';
import { footprint } from './footprint.ts';
import { percentile, type Result } from './measure.ts';
import { memory } from './memory.ts';
import { postgres } from './postgres.ts';
import { processes } from './processes.ts';
import { store } from './store.ts';
import { terminal } from './terminal.ts';
import { transcript } from './transcript.ts';

interface Target {
  text: string;
  met(ours: number, baseline: number): boolean;
}

const atMost = (times: number): Target => ({
  text: `at most ${times}x`,
  met: (ours, baseline) => ours <= times * baseline,
});
const faster = (times: number): Target => ({
  text: `${times}x faster`,
  met: (ours, baseline) => ours * times <= baseline,
});
const under = (limit: number): Target => ({ text: `under ${limit}`, met: (ours) => ours < limit });

const HAS_COMPILE_CACHE = Number.parseInt(process.versions.node, 10) >= 22;

/** Targets are for the p50. A row that matches none is there for information. */
const TARGETS: [RegExp, Target][] = [
  [/^(SDK send|Claude Code|Codex)/, atMost(1.3)],
  [/by sentinel|^A hook/, atMost(1.5)],
  [/busy agent|^ask, whole turn/, faster(10)],
  [/^ask, arrival/, faster(2)],
  [/^Whole `/, atMost(HAS_COMPILE_CACHE ? 2.5 : 3.3)],
  [/from 256 callers/, faster(5)],
  [/1,000,000 stored|^A flood/, atMost(1.2)],
  [/^peak RSS/, under(100)],
  [/Transcript.*, 200 MB/, atMost(1)],
  [/^Key echo/, { text: 'at most 2 ms more', met: (ours, baseline) => ours <= baseline + 2 }],
  [/^A terminal host's/, atMost(1.05)],
  [/^An idle host/, under(0.2)],
  [/^Private memory/, under(5)],
];

const SUITES: Record<string, () => Promise<Result[]>> = {
  idle,
  sentinel,
  busy,
  ask,
  processes,
  store,
  transcript,
  terminal,
  footprint,
  memory,
  claude,
  codex,
  postgres,
};

const figure = (value: number) =>
  Number.isNaN(value) ? '' : Number(value.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 3 });
const spread = (samples: number[]) =>
  [...new Set([0.5, 0.95].map((share) => figure(percentile(samples, share))))].join(' / ');

function report({ name, ours, baseline, unit }: Result): void {
  const [mine, theirs] = [percentile(ours, 0.5), percentile(baseline, 0.5)];
  const target = TARGETS.find(([pattern]) => pattern.test(name))?.[1];
  const verdict = target ? `${target.text}: ${target.met(mine, theirs) ? 'met' : '**missed**'}` : '';
  if (target && !target.met(mine, theirs)) process.exitCode = 1;
  console.log(
    `| ${[`${name} (${unit})`, spread(ours), spread(baseline), figure(mine / theirs), verdict].join(' | ')} |`,
  );
}

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SUITES);
const unknown = chosen.find((name) => !(name in SUITES));
if (unknown) {
  console.error(`There is no suite "${unknown}". Choose from: ${Object.keys(SUITES).join(', ')}.`);
  process.exit(2);
}
console.log(
  `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}, load ${loadavg()[0]}. The model is scripted.\n`,
);
console.log('| Work | Ours, p50 / p95 | Baseline, p50 / p95 | Ratio | Target |\n|---|---|---|---|---|');
for (const name of chosen) for (const result of (await SUITES[name]?.()) ?? []) report(result);
