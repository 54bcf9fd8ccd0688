import { openBus } from 'hcom-grok';
import { grok } from 'hcom-grok/grok';
import { conformance, installGrok } from 'hcom-grok/testing';
import { describe, test } from 'vitest';

const keys = {
  interrupt: '\x03',
  dialog: 'Yes, proceed',
  allow: (screen) => /(\d) \(.\) Yes, proceed/.exec(screen)[1],
};
const typed = { ...keys, typesToWake: true };

const OLD_INSTALL = { version: '1.0.5', launcher: false, login: false };

describe.concurrent.each([
  ['1.0.41, auto', {}, { terminal: keys, midTurn: true }],
  ['1.0.41, headless', {}, { midTurn: true }],
  ['1.0.41, sentinel', {}, { terminal: typed, options: { strategy: 'sentinel' } }],
  ['1.0.41, retrieval', {}, { terminal: keys, midTurn: true, options: { strategy: 'retrieval' } }],
  ['1.0.41, full-text', {}, { terminal: typed, options: { strategy: 'full-text' } }],
  ['1.0.5, attach', { version: '1.0.5' }, { terminal: keys, midTurn: true, options: { strategy: 'attach' } }],
  ['1.0.5 with an API key, headless', OLD_INSTALL, { midTurn: true }],
  ['1.0.5 with an API key, sentinel', OLD_INSTALL, { terminal: typed, options: { strategy: 'sentinel' } }],
])('Grok %s', (_, how, subject) => {
  const install = (lab) => installGrok(lab, how);
  for (const { name, run } of conformance({ openBus, install, tool: () => grok(), ...subject }))
    test(name, run);
});
