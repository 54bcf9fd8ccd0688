import { openBus } from 'hcom-grok';
import { grok } from 'hcom-grok/grok';
import { conformance, installGrok } from 'hcom-grok/testing';
import { describe, test } from 'vitest';
import { KEYS } from './grok-rig.ts';

const typed = { ...KEYS, typesToWake: true };

const OLD_INSTALL = { version: '1.0.5', launcher: false, login: false };

describe.concurrent.each([
  ['1.0.41, auto', {}, { terminal: KEYS, midTurn: true }],
  ['1.0.41, headless', {}, { midTurn: true }],
  ['1.0.41, sentinel', {}, { terminal: typed, options: { strategy: 'sentinel' } }],
  ['1.0.41, retrieval', {}, { terminal: KEYS, midTurn: true, options: { strategy: 'retrieval' } }],
  ['1.0.41, full-text', {}, { terminal: typed, options: { strategy: 'full-text' } }],
  ['1.0.5, attach', { version: '1.0.5' }, { terminal: KEYS, midTurn: true, options: { strategy: 'attach' } }],
  ['1.0.5 with an API key, headless', OLD_INSTALL, { midTurn: true }],
  ['1.0.5 with an API key, sentinel', OLD_INSTALL, { terminal: typed, options: { strategy: 'sentinel' } }],
])('Grok %s', (_, how, subject) => {
  const install = (lab) => installGrok(lab, how);
  for (const { name, run, heavy } of conformance({ openBus, install, tool: () => grok(), ...subject }))
    if (!heavy) test(name, run);
});
