import { openBus } from 'hcom-grok';
import { grok } from 'hcom-grok/grok';
import { conformance, installGrok } from 'hcom-grok/testing';
import { describe, test } from 'vitest';
import { KEYS } from './grok-rig.ts';

describe.concurrent.each([
  ['1.0.41, auto', {}, { terminal: KEYS }],
  ['1.0.41, sentinel', {}, { terminal: KEYS, options: { strategy: 'sentinel' } }],
  ['1.0.5 with an API key, headless', { version: '1.0.5', launcher: false, login: false }, {}],
])('Grok %s', (_, how, subject) => {
  const install = (lab) => installGrok(lab, how);
  for (const { name, run, heavy } of conformance({ openBus, install, tool: () => grok(), ...subject }))
    if (heavy) test(name, run, 180_000);
});
