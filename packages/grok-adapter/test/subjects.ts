import { openBus } from 'hcom-grok';
import { grok } from 'hcom-grok/grok';
import { conformance, installGrok } from 'hcom-grok/testing';
import { KEYS } from './grok-rig.ts';

const typed = { ...KEYS, typesToWake: true };
const OLD_INSTALL = { version: '1.0.5', launcher: false, login: false };

/** Each way to install and launch Grok. `npm test` runs the usual ones, and only some run the heavy cases. */
export const SUBJECTS = [
  { name: '1.0.41, auto', usual: true, heavy: true, terminal: KEYS, midTurn: true },
  { name: '1.0.41, headless', usual: true, midTurn: true },
  { name: '1.0.41, sentinel', usual: true, heavy: true, terminal: typed, strategy: 'sentinel' },
  { name: '1.0.41, retrieval', terminal: KEYS, midTurn: true, strategy: 'retrieval' },
  { name: '1.0.41, full-text', terminal: typed, strategy: 'full-text' },
  { name: '1.0.5, attach', how: { version: '1.0.5' }, terminal: KEYS, midTurn: true, strategy: 'attach' },
  { name: '1.0.5 with an API key, headless', how: OLD_INSTALL, heavy: true, midTurn: true },
  { name: '1.0.5 with an API key, sentinel', how: OLD_INSTALL, terminal: typed, strategy: 'sentinel' },
];

export const casesOf = ({ how, terminal, midTurn, strategy }) =>
  conformance({
    openBus,
    install: (lab) => installGrok(lab, how),
    tool: () => grok(),
    terminal,
    midTurn,
    options: strategy && { strategy },
  });
