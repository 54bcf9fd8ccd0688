import { readdir, rm } from 'node:fs/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CAST, faultsOf } from '../bench/soak/cast.ts';
import { Judge } from '../bench/soak/judge.ts';
import { planRun, SECRET } from '../bench/soak/plan.ts';
import { formatOutcome, passed, trend } from '../bench/soak/report.ts';
import { soak } from '../bench/soak/soak.ts';

describe('the judge', () => {
  const mail = ({ number, from, body }, role = 'user') => ({
    role,
    text: `<hcom id=${number + 1} from=${from} intent=inform end=0123456789ab>\n${body}\n</hcom 0123456789ab>`,
  });
  const part = ({ number, from, body }, index) => ({
    role: 'tool',
    text: `<hcom id=${number + 1} from=${from} intent=inform end=0123456789ab>\n${body.split('\n')[index - 1]}\n</hcom 0123456789ab ${index}/2>`,
  });
  /** The offences found when luna is sent two letters, and the model answers each of these requests. */
  function offences(requests, prepare = () => {}) {
    const judge = new Judge();
    const letters = ['one\n1', 'two\t2'].map((text) => judge.write({ from: 'lead', to: 'luna', text }));
    for (const letter of letters) judge.accept(letter);
    prepare(judge, letters);
    for (const messages of requests(...letters)) judge.hear('luna', messages)();
    return Object.entries(judge.verdict()).flatMap(([offence, found]) => found.map(() => offence));
  }
  const both = (a, b) => [mail(a), mail(b)];
  const spoke = { role: 'assistant', text: 'Done.' };

  test.each([
    ['a growing conversation', (a, b) => [[mail(a)], both(a, b)], []],
    ['a tool result that was later shortened', (a, b) => [[mail(a, 'tool')], [mail(b)]], []],
    ['a missing letter', (a) => [[mail(a)]], ['lost']],
    ['a letter that was answered and then compacted away', (a, b) => [[mail(a)], [mail(b)]], []],
    ['a letter that a compaction then cut', (a, b) => [both(a, b), both(a, { ...b, body: 'soak#1 t…' })], []],
    ['parts on both sides of a compaction', (a, b) => [[part(a, 1)], [part(a, 2), mail(b)]], []],
    ['a part that a compaction took unseen', (a, b) => [[part(a, 1)], [mail(b)]], ['lost']],
    [
      'a letter that comes again after a compaction',
      (a, b) => [[mail(a)], [mail(b)], both(b, a)],
      ['doubled'],
    ],
    [
      'an old tool result that is left out and put back',
      (a, b) => [[mail(a, 'tool')], [spoke, mail(b)], [mail(a, 'tool'), spoke, mail(b)]],
      [],
    ],
    [
      'a letter that is read again after a compaction',
      (a, b) => [[mail(a, 'tool')], [mail(b)], [mail(b), spoke, mail(a, 'tool')]],
      ['doubled'],
    ],
    ["a letter in the model's own words", (a, b) => [[mail(a), mail(b, 'assistant')]], ['lost']],
    ['a second copy', (a, b) => [[...both(a, b), mail(a)]], ['doubled']],
    ['half of a second copy', (a, b) => [[...both(a, b), { role: 'tool', text: b.body }]], ['doubled']],
    ['a tab turned to a space', (a, b) => [both(a, { ...b, body: b.body.replace('\t', ' ') })], ['altered']],
    ['another sender', (a, b) => [both(a, { ...b, from: 'user' })], ['altered']],
    ['an attached file', (a, b) => [[...both(a, b), { role: 'user', text: SECRET.content }]], ['altered']],
    ['a swap', (a, b) => [both(b, a)], ['out of order']],
  ])('%s', (_, requests, expected) => expect(offences(requests)).toEqual(expected));

  test('a call that failed delivers nothing', () => {
    const failedCall = (judge, letters) => judge.hear('luna', both(...letters));
    expect(offences(() => [], failedCall)).toEqual(['lost', 'lost']);
  });

  test.each([
    ['<user_query>\nmy\ndraft\n</user_query>', []],
    ['hcom: wakemy\ndraft', ['drafts touched']],
    ['my\nhcom: wake\ndraft', ['drafts touched']],
    ['draft', ['drafts touched']],
  ])('a draft that arrives as %j', (text, expected) => {
    const requests = (a, b) => [[...both(a, b), { role: 'user', text }]];
    expect(offences(requests, (judge) => judge.expectDraft('luna', 'my\ndraft'))).toEqual(expected);
  });

  test('a call while a dialog is open', () => {
    const requests = (a, b) => [both(a, b)];
    expect(offences(requests, (judge) => judge.openDialog('luna'))).toEqual(['dialogs answered']);
  });
});

test('a seed decides the plan, which has every fault of every host', () => {
  const plan = planRun(7, 5000, CAST);
  expect(planRun(7, 5000, CAST)).toEqual(plan);
  expect(planRun(8, 5000, CAST)).not.toEqual(plan);
  expect(plan.filter(({ send }) => send)).toHaveLength(5000);
  for (const role of CAST) {
    const kinds = plan.flatMap(({ fault }) => (role.agents.includes(fault?.agent) ? fault.kind : []));
    expect(new Set(kinds)).toEqual(new Set(faultsOf(role)));
  }
});

test('a leak is told from a warm-up', () => {
  const samples = (size) => Array.from({ length: 100 }, (_, index) => ({ objects: size(index) }));
  expect(
    trend(
      samples((index) => 20e6 + Math.min(index, 20) * 1e6),
      'objects',
    ).grows,
  ).toBe(false);
  expect(
    trend(
      samples((index) => 20e6 + index * 2e4),
      'objects',
    ).grows,
  ).toBe(true);
});

test('a failed soak keeps its records, and says where', async () => {
  const outcome = await soak({
    seed: 1,
    messages: 1,
    ack: 'onReceipt',
    cast: [],
    signal: AbortSignal.abort(),
  });
  onTestFinished(() => rm(outcome.evidence, { recursive: true }));
  expect(formatOutcome(outcome)).toMatch(new RegExp(`${outcome.evidence}\\s+FAILED$`));
  expect(await readdir(outcome.evidence)).toEqual(['events.jsonl', 'faults.txt', 'home']);
});

test('a tiny soak of real Grok passes', async ({ signal }) => {
  const cast = CAST.filter(({ agents }) => agents.includes('headless-a'));
  const outcome = await soak({ seed: 10, messages: 40, ack: 'onReceipt', cast, signal });
  expect(passed(outcome), formatOutcome(outcome)).toBe(true);
  expect(Object.keys(outcome.faults)).toHaveLength(2);
  expect(outcome.sentByAgents).toBeGreaterThan(0);
});
