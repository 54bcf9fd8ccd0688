import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deferred } from '@hcom-grok/core';
import { installGrok, mailAnswered } from 'hcom-grok/testing';
import { describe, expect, test } from 'vitest';
import { grokRig } from './grok-rig.ts';

/** Sends mail, and waits until the bus has either held it back with a reason or handed it over. */
async function sendMeanwhile(r, text) {
  const sent = await r.lead.send('luna', text);
  await expect
    .poll(() => r.delivery(sent))
    .toSatisfy(({ state, reason }) => state === 'delivered' || (state !== 'offered' && reason));
  return sent;
}

function updatesIn({ env }) {
  const sessions = join(env.GROK_HOME, 'sessions');
  const file = readdirSync(sessions, { recursive: true }).find((name) => name.endsWith('updates.jsonl'));
  return readFileSync(join(sessions, file), 'utf8');
}

/** The mail in the conversation as it stands, which one more message brings to the model. */
async function kept(r) {
  await r.deliver('roll call');
  return r.bodies();
}

describe.each(['attach', 'sentinel'])('under %s', (strategy) => {
  test('mail waits for /compact to end', async () => {
    await using r = await grokRig();
    const { agent, terminal } = await r.tui({ strategy });
    await r.deliver('before');
    await agent.idle();
    const [asked, released] = [deferred(), deferred()];
    const { summarize } = r.model;
    r.model.summarize = (name) => {
      asked.resolve();
      return released.promise.then(() => summarize(name));
    };
    await terminal.submit('/compact');
    await asked.promise;
    const sent = await sendMeanwhile(r, 'meanwhile');
    // Of the turns that run during a compaction, Grok keeps only the last prompt, and no answer.
    const early = r.bodies();
    released.resolve();
    expect(early).toEqual(['before']);
    await expect.poll(() => updatesIn(r.lab)).toContain('auto_compact_completed');
    await sent.delivered();
    expect((await kept(r)).filter((body) => body !== 'before')).toEqual(['meanwhile', 'roll call']);
  });

  test('mail waits while /rewind is open', async () => {
    await using r = await grokRig();
    const { agent, terminal } = await r.tui({ strategy });
    await r.deliver('before');
    await agent.idle();
    await terminal.submit('a wrong turn');
    await r.model.received('a wrong turn');
    await expect.poll(async () => (await r.bus.recent(9, { types: ['turn'] })).length).toBe(2);
    await agent.idle();
    await terminal.submit('/rewind');
    await terminal.shows('Rewind to which turn?');
    const sent = await sendMeanwhile(r, 'meanwhile');
    terminal.press('\r');
    await terminal.shows('Rewind conversation to');
    terminal.press('\r');
    await terminal.shows('│ ❯ a wrong turn');
    // The prompt comes back as a draft, which the person sends again.
    terminal.press('\r');
    await sent.delivered();
    expect(await kept(r)).toEqual(['before', 'meanwhile', 'roll call']);
  });
});

describe("a user's Stop hook that continues the turn", () => {
  /** The hook objects once to each draft, and the model then gives its final words. */
  async function reviewed(onDraft = () => {}) {
    let draft = '';
    const install = async (lab) => {
      await installGrok(lab);
      draft = join(lab.cwd, 'draft');
      const command = `if rm ${draft} 2>/dev/null; then echo '{"decision":"block","reason":"Check it."}'; fi`;
      mkdirSync(join(lab.env.GROK_HOME, 'hooks'));
      writeFileSync(
        join(lab.env.GROK_HOME, 'hooks/review.json'),
        JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: 'command', command }] }] } }),
      );
    };
    const writeDraft = async () => {
      writeFileSync(draft, '');
      await onDraft();
      return 'A draft.';
    };
    return grokRig({ install, replies: { 'Check it.': 'The final words.', 'the question': writeDraft } });
  }

  test.each(['headless', 'attach', 'sentinel'])('%s: ask returns the final words', async (how) => {
    await using r = await reviewed();
    await (how === 'headless' ? r.headless() : r.tui({ strategy: how }));
    expect((await r.lead.ask('luna', 'the question')).text).toBe('The final words.');
  });

  test('sentinel, with more mail waiting: ask returns the final words, and the mail arrives once', async () => {
    const more = deferred();
    await using r = await reviewed(async () => {
      more.resolve(await r.lead.send('luna', 'more mail'));
    });
    await r.tui({ strategy: 'sentinel' });
    expect((await r.lead.ask('luna', 'the question')).text).toBe('The final words.');
    await (await more.promise).delivered();
    expect(r.bodies()).toEqual(['the question', 'more mail']);
  });
});

test('a headless transcript keeps its order over a resume', async () => {
  await using r = await grokRig({ replies: { first: 'One.', second: 'Two.', third: 'Three.' } });
  const agent = await r.headless();
  await r.lead.ask('luna', 'first');
  await r.lead.ask('luna', 'second');
  await agent.stop();
  const resumed = await r.bus.resume('luna', { headless: true });
  await r.lead.ask('luna', 'third');
  await resumed.stop();
  const exchanges = await resumed.transcript();
  expect(exchanges.map(({ user, assistant }) => [/first|second|third/.exec(user)?.[0], assistant])).toEqual([
    ['first', 'One.'],
    ['second', 'Two.'],
    ['third', 'Three.'],
  ]);
});

// Grok shortens a tool result after three more prompts if the window is half full, and clears it after ten.
test.for([
  { window: 'half full', speech: 'Much to say. '.repeat(32_000), failures: 6 },
  { window: 'nearly empty', speech: 'Little to say.', failures: 6 },
  { window: 'nearly empty', speech: 'Little to say.', failures: 14 },
])(
  'a part that waits through $failures failed turns is seen whole, once, with the window $window',
  async ({ speech, failures }) => {
    await using r = await grokRig({
      replies: { 'speak up': speech, 'and again': 'Done.' },
      env: { GROK_MAX_RETRIES: '0' },
    });
    const agent = await r.headless({
      strategy: 'retrieval',
      limits: { backoffMs: 1, outageMs: 50, settleMs: 50 },
    });
    await r.deliver('speak up');
    await r.deliver('and again');
    await agent.idle();
    const { script } = r.model;
    const failed = async () => (await r.bus.recent(99, { types: ['turn'] })).filter(({ error }) => error);
    let down = false;
    r.model.script = async (request) => {
      down ||= request.fresh.includes('the last line');
      return down && (await failed()).length < failures ? { fail: 429 } : script(request);
    };
    const body = `${'a line of the body\n'.repeat(500)}the last line`;
    await r.deliver(body);
    expect(mailAnswered(r.model.requests).filter((mail) => mail.body === body)).toHaveLength(1);
  },
);
