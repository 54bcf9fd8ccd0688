import { type Findings, OFFENCES } from './judge.ts';
import type { Tally } from './run.ts';
import type { Weight } from './seat.ts';

export interface Outcome {
  seconds: number;
  /** The planned messages, and those that came with the faults. */
  sent: number;
  sentByAgents: number;
  faults: Tally;
  routes: Tally;
  recoveries: Tally;
  weights: Record<string, Weight[]>;
  findings: Findings;
  troubles: string[];
  /** The folder in which the records and logs were kept. */
  evidence?: string;
}

const EXAMPLES = 8;
const FEWEST_SAMPLES = 40;
/** How much each may grow. V8's warm-up adds up to a tenth to private memory, and `bench memory` looks past it. */
const FLAT = { objects: 1.03, private: 1.15, code: Number.POSITIVE_INFINITY };
const KINDS = ['objects', 'private', 'code'] as const;

export const passed = ({ findings, troubles, weights }: Outcome): boolean =>
  troubles.length === 0 &&
  !Object.values(weights).some((samples) => KINDS.some((kind) => trend(samples, kind).grows)) &&
  OFFENCES.every((offence) => findings[offence].length === 0);

const median = (values: readonly number[]) =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** The median of each quarter of the run. The first is the warm-up, so the last is held against the second. */
export function trend(weights: readonly Weight[], kind: keyof Weight): { text: string; grows: boolean } {
  const samples = weights.map((weight) => weight[kind]);
  if (samples.length < FEWEST_SAMPLES) return { text: 'the run was too short to tell', grows: false };
  const edge = (quarter: number) => Math.round((samples.length * quarter) / 4);
  const quarters = [0, 1, 2, 3].map((quarter) => median(samples.slice(edge(quarter), edge(quarter + 1))));
  const [, second = 0, , last = 0] = quarters;
  const figures = quarters.map((bytes) => (bytes / 1e6).toFixed(1)).join(', ');
  const grows = last > second * FLAT[kind];
  return { text: `${figures} MB${grows ? ': GROWING' : ''}`, grows };
}

const row = (amount: number, what: string) => `${String(amount).padStart(7)}  ${what}`;
const table = (title: string, tally: Tally) => [
  `\n${title}`,
  ...Object.keys(tally)
    .sort()
    .map((key) => row(tally[key] ?? 0, key)),
];

export function formatOutcome(outcome: Outcome): string {
  const { seconds, sent, sentByAgents, findings, troubles } = outcome;
  return [
    `${sent} messages in ${Math.round(seconds)} s, ${sentByAgents} of them from an agent's shell`,
    ...table('Faults', outcome.faults),
    ...table('Recoveries', outcome.recoveries),
    ...table('Routes', outcome.routes),
    '\nMemory of the hosts that were never killed, by quarter of the run',
    ...Object.entries(outcome.weights).flatMap(([name, weights]) =>
      KINDS.map((kind) => `  ${name}, ${kind}: ${trend(weights, kind).text}`),
    ),
    '\nVerdict',
    ...OFFENCES.flatMap((offence) => [
      row(findings[offence].length, offence),
      ...findings[offence].slice(0, EXAMPLES).map((example) => `           ${example}`),
    ]),
    ...troubles.map((trouble) => `\n${trouble}`),
    ...(outcome.evidence ? [`\nThe records and logs are in ${outcome.evidence}`] : []),
    passed(outcome) ? '\nPASSED' : '\nFAILED',
  ].join('\n');
}
