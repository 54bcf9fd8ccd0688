import { openBus } from 'hcom-grok';
import { claude } from 'hcom-grok/claude';
import { conformance, installClaude } from 'hcom-grok/testing';
import { beforeAll, describe, test } from 'vitest';
import { fetchClaude } from '../../testkit/src/lab/claude.ts';

const terminal = { interrupt: '\x1b', dialog: 'Do you want to proceed?', allow: '1' };
const held = ['--settings', '{"crossSessionInbound":"hold"}'];

beforeAll(async () => void (await fetchClaude()));

describe.concurrent.each([
  ['auto', { terminal }],
  ['headless', { outage: 401 }],
  ['an inbox that holds', { terminal, options: { args: held } }],
  ['retrieval', { terminal, options: { strategy: 'retrieval' } }],
])('Claude Code, %s', (_, subject) => {
  const cases = conformance({
    openBus,
    install: installClaude,
    tool: () => claude(),
    midTurn: true,
    changeFolder: { tool: { name: 'EnterWorktree', input: { name: 'side' } } },
    ...subject,
  });
  for (const { name, run, heavy } of cases)
    if (!heavy) test(name, run);
    else if (!subject.options) test(name, run, 180_000);
});
