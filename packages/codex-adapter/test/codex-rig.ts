import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { codex } from 'hcom-grok/codex';
import { installCodex, TestTerminal } from 'hcom-grok/testing';
import { expect } from 'vitest';
import { rig } from '../../../test/support/rig.ts';

export const MODES = ['terminal', 'headless'];

/** A shell command that asks to leave the sandbox. */
export const escalated = (cmd) => ({
  tool: { name: 'exec_command', input: { cmd, sandbox_permissions: 'require_escalated' } },
});

/** Types a slash command, which the TUI refuses until it has drawn the end of the last turn. */
export async function afterTurn(terminal, command) {
  await terminal.shows(({ rows }) => /Worked for[^›]*› Ask Codex/.test(rows.join('\n')));
  await terminal.submit(command);
}

/** Codex ignores an Enter that comes right after a screen opens, so a person would press it again. */
export function enterUntil(terminal, done) {
  const tried = () => {
    if (!done()) terminal.press('\r');
    return done();
  };
  return expect.poll(tried, { interval: 500 }).toBe(true);
}

/** The usual rig with real Codex. The model gives each of `replies` once, in order, and then says "Done.". */
export async function codexRig(options = {}) {
  const replies = [];
  const script = (request) => {
    const reply = replies.shift();
    return typeof reply === 'function' ? reply(request) : reply;
  };
  const base = await rig({ install: installCodex, script, ...options });
  const { bus, lab, lead, model } = base;
  const place = (mode) => (mode === 'headless' ? { headless: true } : { terminal: new TestTerminal() });
  const placed = async (mode, begin) => {
    const where = place(mode);
    return { agent: await begin(where), terminal: where.terminal };
  };
  return {
    ...base,
    replies,
    place,
    open: (mode, more) => placed(mode, (where) => base.launch(codex(), { name: 'cody', ...where, ...more })),
    reopen: (mode, more) => placed(mode, (where) => bus.resume('cody', { ...where, ...more })),
    member: async (name = 'cody') => (await bus.members({ all: true })).find((found) => found.name === name),
    config: () => readFileSync(join(lab.env.CODEX_HOME, 'config.toml'), 'utf8'),
    /** Has the agent take one step, and gives its whole result as the model was told it. */
    async step(reply, name = 'cody') {
      model.prints = 'result';
      replies.push(typeof reply === 'string' ? { run: reply } : reply);
      await lead.send(name, 'Go.');
      await (await bus.agent(name)).idle();
      return model.requests.at(-1).fresh;
    },
  };
}
