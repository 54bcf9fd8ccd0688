import { grok, readComposer } from 'hcom-grok/grok';
import { eventually, installGrok, mailIn, obedient, processesOf, TestTerminal } from 'hcom-grok/testing';
import { rig } from '../../../test/support/rig.ts';

/** Replies by the first key that the new input holds. */
export const onText = (replies) => (request) => {
  const reply = Object.entries(replies).find(([text]) => request.fresh.includes(text))?.[1];
  return typeof reply === 'function' ? reply(request) : reply;
};

export const untilHungUp = ({ signal }) =>
  new Promise((resolve) => signal.addEventListener('abort', () => resolve()));

/** Gives this reply the first time, and the default after. */
export function once(reply) {
  const replies = [reply];
  return (request) => replies.shift()?.(request);
}

/** How a person works its terminal, for the conformance suite. */
export const KEYS = {
  interrupt: '\x03',
  dialog: 'Yes, proceed',
  allow: (screen) => /(\d) \(.\) Yes, proceed/.exec(screen)[1],
};

export const quick = { limits: { interruptMs: 200 } };

export async function grokRig({ version, replies = {}, config, env, install: put } = {}) {
  const install = async (lab) => {
    await (put ?? installGrok)(lab, version);
    Object.assign(lab.env, env);
  };
  const base = await rig({ script: obedient(onText(replies)), install, config });
  return {
    ...base,
    headless: (options) => base.launch(grok(), { name: 'luna', headless: true, ...options }),
    async tui(options) {
      const terminal = new TestTerminal();
      const agent = await base.launch(grok(), { name: 'luna', terminal, ...options });
      const emptied = () => terminal.shows((screen) => readComposer(screen).kind === 'empty');
      return { agent, terminal, emptied };
    },
    async deliver(text, to = 'luna') {
      const sent = await base.lead.send(to, text);
      await sent.delivered({ signal: AbortSignal.timeout(40_000) });
      return base.delivery(sent);
    },
    bodies: (name = 'luna') => mailIn(base.model.heard(name)).map(({ body }) => body),
    processes: (pattern) => processesOf(base.lab).filter(({ command }) => pattern.test(command)),
    reaches: (status, name = 'luna') =>
      eventually(`${name} is ${status}`, async () => (await base.bus.member(name)).status === status),
  };
}
