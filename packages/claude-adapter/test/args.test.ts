import { mergeArgs, parseArgs } from '@hcom-grok/core';
import { mergeResumeArgs } from 'hcom-grok/claude';
import { expect, test } from 'vitest';
import { FLAGS } from '../src/args/flags.ts';
import { whyInboxHolds } from '../src/launch/settings.ts';

const words = (line) => line.split(' ').filter(Boolean);

test.for([
  ['hello --model opus -c -n x', '', '--model opus'],
  ['--model opus --effort=low', '--model sonnet go', '--effort=low --model sonnet -- go'],
  ['--allowedTools Read Edit', '--allowed-tools Bash', '--allowed-tools Bash'],
  ['--disallowedTools A B', '--disallowed-tools C', '--disallowedTools A B --disallowed-tools C'],
  ['--dangerously-skip-permissions', '--permission-mode plan', '--permission-mode plan'],
  ['--append-system-prompt -p -w tree', '', '--append-system-prompt -p'],
  ['--from-the-future x -cd api', '', '--from-the-future x -d api'],
])('saved `%s` and new `%s` give `%s`', ([saved, next, merged]) => {
  expect(mergeResumeArgs(words(saved), words(next))).toEqual(words(merged));
});

test.for(['-p hi', '-cp', '--bare', 'mcp list', '--resume x', '--output-format=json', '--model'])(
  'a resume refuses `%s`',
  (next) => {
    expect(() => mergeResumeArgs([], words(next))).toThrow(expect.objectContaining({ code: 'invalid' }));
  },
);

test('a launch puts its arguments over the configured ones, and a fork drops those that chose a session', () => {
  const merged = (kind) =>
    mergeArgs(FLAGS, words('--model a --effort low -w'), words('--model b -- -p'), kind).join(' ');
  expect(merged('defaults')).toBe('--effort low -w --model b -- -p');
  expect(merged('defaults-on-resume')).toBe('--effort low --model b -- -p');
});

test.for([
  ['', [], false],
  ['--permission-mode auto', [], false],
  ['--dangerously-skip-permissions', [], true],
  ['--allow-dangerously-skip-permissions', [], true],
  ['--permission-mode=bypassPermissions', [], true],
  ['', [{ own: true, permissions: { defaultMode: 'bypassPermissions' } }], true],
  ['--dangerously-skip-permissions', [{ own: true, crossSessionInbound: 'accept' }], false],
  ['--dangerously-skip-permissions', [{ own: false, crossSessionInbound: 'accept' }], true],
  [
    '',
    [
      { own: false, crossSessionInbound: 'refuse' },
      { own: true, crossSessionInbound: 'accept' },
    ],
    true,
  ],
])('with `%s` and %j, the inbox holds: %s', ([args, layers, holds]) => {
  expect(whyInboxHolds(parseArgs(FLAGS, words(args)), layers) !== undefined).toBe(holds);
});
