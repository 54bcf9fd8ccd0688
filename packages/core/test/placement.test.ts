import { expect, test } from 'vitest';
import { placeAgent } from '../src/host/placement.ts';

const free = { terminalIsFree: true };
const tmux = { defaultWindow: 'tmux' };

test.for([
  [{}, { ...free, ...tmux }, 'here', false],
  [{ detached: 'auto' }, free, 'here', false],
  [{ detached: 'auto' }, {}, undefined, true],
  [{ detached: 'auto' }, { ...free, toolIsHeadless: true }, undefined, true],
  [{ detached: true }, { ...free, ...tmux }, 'tmux', true],
  [{}, tmux, 'tmux', true],
  [{}, { ...tmux, unportable: 'a clock' }, undefined, false],
  [{ terminal: 'hidden', headless: true }, free, 'hidden', false],
  [{ terminal: { input: {}, output: {} } }, {}, 'here', false],
  [{ headless: false }, { wasHidden: true }, 'hidden', false],
  [{ headless: true }, { wasHidden: true }, undefined, false],
])('%j with %j has the terminal %s, detached: %s', ([asked, surroundings, terminal, detached]) => {
  expect(placeAgent(asked, surroundings)).toEqual({ terminal, detached, headless: terminal === undefined });
});

test.for([
  [{ terminal: 'here' }, {}, /no terminal here/],
  [{ terminal: 'here', detached: true }, free, /no terminal here/],
  [{ terminal: 'tmux', headless: true }, {}, /headless agent has no terminal/],
  [{ terminal: 'tmux' }, { unportable: 'a clock' }, /cannot use a clock/],
])('%j with %j is refused', ([asked, surroundings, message]) => {
  expect(() => placeAgent(asked, surroundings)).toThrow(message);
});
