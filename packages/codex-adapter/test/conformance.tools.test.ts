import { openBus } from 'hcom-grok';
import { codex } from 'hcom-grok/codex';
import { conformance, installCodex } from 'hcom-grok/testing';
import { describe, test } from 'vitest';
import { escalated } from './codex-rig.ts';

const terminal = { working: 'esc to interrupt', interrupt: '\x1b', dialog: 'Yes, proceed', allow: 'y' };

describe.concurrent.each([
  ['in a terminal', { terminal }],
  ['headless', {}],
  ['retrieval', { options: { strategy: 'retrieval' } }],
  ['when-idle', { options: { strategy: 'when-idle' }, midTurn: false }],
])('Codex, %s', (_, subject) => {
  const cases = conformance({
    openBus,
    install: installCodex,
    tool: () => codex(),
    midTurn: true,
    risky: (path) => escalated(`rm ${path}`),
    ...subject,
  });
  for (const { name, run, heavy } of cases)
    if (!heavy) test(name, run);
    else if (!subject.options) test(name, run, 180_000);
});
