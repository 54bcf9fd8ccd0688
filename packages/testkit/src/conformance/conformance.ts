import { deliveryCases } from './delivery-cases.ts';
import { headlessCases, terminalCases } from './person-cases.ts';
import { MOVES_ITSELF, recordCases } from './record-cases.ts';
import { sessionCases } from './session-cases.ts';
import { type Subject, Trial } from './trial.ts';

export interface ConformanceCase {
  name: string;
  /** It fills the window, waits out an outage or changes folder. Give it up to three minutes. */
  heavy: boolean;
  run(): Promise<void>;
}

/** The promises as test cases for any runner. Each has its own lab, so they can run side by side. */
export function conformance(subject: Subject): ConformanceCase[] {
  const cases = {
    ...deliveryCases,
    ...(subject.terminal ? terminalCases : headlessCases),
    ...sessionCases,
    ...recordCases,
  };
  const skipped = [
    ...(subject.skip ?? []),
    ...(subject.midTurn ? [] : ['mail reaches it between tool calls']),
    ...(subject.changeFolder ? [] : [MOVES_ITSELF]),
  ];
  return Object.entries(cases)
    .filter(([name]) => !skipped.includes(name))
    .map(([name, check]) => ({
      name,
      heavy: name in recordCases,
      async run() {
        await using trial = await Trial.begin(subject);
        await check(trial).catch(async (error) => Promise.reject(await trial.explain(error)));
      },
    }));
}
