import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Sent } from '@hcom-grok/core';
import { eventually } from '../eventually.ts';
import { makeRepository } from '../lab/repository.ts';
import { mailAnswered } from '../model/mail.ts';
import type { Cases } from './delivery-cases.ts';
import { NAME, patiently, type Trial } from './trial.ts';

const LONG_MS = 150_000;
const SUMMARY_MS = 1000;
const API_ERROR = /401|429|rate limit|API key|authenticat|exhausted/i;

/** The lead's messages that the model has answered, once for each time that they came. */
const answered = ({ lab }: Trial) =>
  mailAnswered(lab.model.requests).flatMap(({ from, body }) => (from === 'lead' ? body : []));

async function allDelivered(trial: Trial, sent: readonly Sent[]): Promise<void> {
  const signal = AbortSignal.timeout(LONG_MS);
  for (const { delivered } of sent) await delivered({ signal });
  await trial.reaches('idle');
}

async function arrivesOnceAndIsRecorded(trial: Trial, earlier: readonly string[]): Promise<void> {
  trial.script = () => 'Here now.';
  await allDelivered(trial, [await trial.lead.send(NAME, 'after the move')]);
  assert.deepEqual(answered(trial), [...earlier, 'after the move']);
  const agent = await trial.bus.agent(NAME);
  await eventually('the transcript has the mail and its answer', async () => {
    const exchanges = await agent.transcript();
    return (
      exchanges.some(({ mail, user }) => mail && /after the move|Message \d+ from lead/.test(user)) &&
      exchanges.at(-1)?.assistant.includes('Here now.')
    );
  });
}

export const MOVES_ITSELF = 'mail follows a tool that changes its own folder';

/** A full window, an outage and a move. A compaction erases mail, so these judge by every answered request. */
export const recordCases: Cases = {
  async 'a backlog larger than the window is seen whole, once, in order'(trial) {
    const line = 'const value = compute(input); // a line of ordinary code\n';
    const bodies = Array.from({ length: 200 }, (_, index) => `backlog ${index}\n${line.repeat(72)}`);
    const { model } = trial.lab;
    const { summarize } = model;
    // A real model takes far longer over a summary than over a short reply.
    model.summarize = (name) => sleep(SUMMARY_MS).then(() => summarize(name));
    const agent = await trial.launch();
    await trial.deliver('before');
    await agent.idle(patiently());
    await agent.stop();
    const sent: Sent[] = [];
    for (const body of bodies) sent.push(await trial.lead.send(NAME, body));
    await trial.bus.resume(NAME, trial.place());
    await allDelivered(trial, sent);
    const seen = answered(trial).flatMap((body) => (bodies.includes(body) ? bodies.indexOf(body) : []));
    assert.equal(seen.join(' '), [...bodies.keys()].join(' '));
  },

  async 'every line of a body larger than the window is seen'(trial) {
    const lines = Array.from({ length: 12_500 }, (_, index) =>
      `line ${index} of the large body `.padEnd(63, '.'),
    );
    await trial.launch();
    await allDelivered(trial, [await trial.lead.send(NAME, lines.join('\n'))]);
    const seen = new Set(answered(trial).flatMap((body) => body.split('\n')));
    assert.equal(lines.filter((line) => seen.has(line)).length, lines.length);
  },

  async 'an outage of the API is waited out'(trial) {
    const { bus, lab, lead } = trial;
    const limits = { attempts: 2, backoffMs: 50, outageMs: 400 };
    await trial.launch({ ...trial.place(), limits });
    await trial.deliver('before');
    await trial.reaches('idle');
    const count = async (type: 'turn' | 'parked') => (await bus.recent(1000, { types: [type] })).length;
    const turnsBefore = await count('turn');

    lab.model.script = () => ({ fail: trial.subject.outage ?? 429 });
    const asked = lead.ask(NAME, 'the question', { signal: AbortSignal.timeout(LONG_MS) });
    const ended = asked.then(() => 'was answered', String);
    await lab.model.received(({ answered }) => !answered);
    const later = await lead.send(NAME, 'and later');
    await eventually('more turns have failed than there are attempts', async () => {
      assert.equal(await count('parked'), 0, 'no mail is parked');
      return (await count('turn')) > turnsBefore + limits.attempts + 1;
    });
    await eventually("its reason shows the API's error", async () =>
      API_ERROR.test((await bus.member(NAME)).reason ?? ''),
    );
    assert.equal(await Promise.race([ended, 'waits']), 'waits');

    trial.script = () => 'Back again.';
    assert.equal((await asked).text, 'Back again.');
    await allDelivered(trial, [later]);
    assert.deepEqual(answered(trial), ['before', 'the question', 'and later']);
    assert.equal(await count('parked'), 0, 'no mail is parked');
    assert.equal((await bus.member('user')).pending, 1, 'the user is told once');
  },

  async 'mail follows a resume in another folder'(trial) {
    const agent = await trial.launch();
    await trial.deliver('before');
    await agent.idle(patiently());
    await agent.stop();
    await trial.bus.resume(NAME, { ...trial.place(), cwd: trial.lab.otherCwd, ...patiently() });
    await arrivesOnceAndIsRecorded(trial, ['before']);
  },

  async [MOVES_ITSELF](trial) {
    await makeRepository(trial.lab);
    const moves = [trial.subject.changeFolder];
    trial.script = ({ fresh }) => (fresh.includes('move over') ? moves.shift() : undefined);
    await trial.launch();
    await allDelivered(trial, [await trial.lead.send(NAME, 'move over')]);
    await arrivesOnceAndIsRecorded(trial, ['move over']);
  },
};
