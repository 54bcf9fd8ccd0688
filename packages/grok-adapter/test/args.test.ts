import { flagValue, mergeArgs, parseArgs } from '@hcom-grok/core';
import { mergeResumeArgs } from 'hcom-grok/grok';
import { describe, expect, test } from 'vitest';
import { FLAGS } from '../src/args/flags.ts';

const words = (line: string) => line.split(' ').filter(Boolean);
const invalid = (message: RegExp) =>
  expect.objectContaining({ code: 'invalid', message: expect.stringMatching(message) });

test('two flags that differ only in their spelling stay apart', () => {
  const args = parseArgs(FLAGS, words('--disallowedTools a --disallowed-tools b'));
  expect([flagValue(args, '--deny'), flagValue(args, '--disallowed-tools')]).toEqual(['a', 'b']);
});

describe('a launch', () => {
  test.each([
    ['-cphi', /^-p \(--single\) .*one turn.*--headless.*`ask`\.$/],
    ['--print=hi', /^--print .*one turn/],
    ['--prompt-file f', /^--prompt-file /],
    ['--help', /grok --help/],
    ['-V', /grok --version/],
    ['--leader', /not ours/],
    ['-m lab login', /`login` is a Grok subcommand/],
  ])('refuses %s', (line, message) => {
    expect(() => mergeArgs(FLAGS, [], words(line), 'defaults')).toThrow(invalid(message));
  });

  test.each(['--rules=-p', '-- login', '-- --help', '--output-format json'])('allows %s', (line) => {
    expect(() => mergeArgs(FLAGS, [], words(line), 'defaults')).not.toThrow();
  });
});

describe('mergeResumeArgs', () => {
  test.each([
    ['-m a --yolo first', '--model=b', '--yolo --model=b'],
    ['-w tree --ref main -s id --cwd /x --restore-code -c --no-plan', 'next', '--no-plan -- next'],
    ['--deny a --deny b', '--disallowedTools b --deny c', '--deny a --disallowedTools b --deny c'],
    ['--disallowed-tools a,b', '--disallowed-tools=b,c', '--disallowed-tools a,b,c'],
    ['--allow a --allow b', '--allow c', '--allow c'],
    ['--sandbox strict', '', '--sandbox strict'],
    ['--sandbox strict', '--sandbox=strict', '--sandbox=strict'],
    ['--yolo --minimal', '--permission-mode plan --fullscreen', '--permission-mode plan --fullscreen'],
    ['--new a --newer b', '--new=c', '--newer b --new=c'],
  ])('%s + %s', (saved, next, merged) => {
    expect(mergeResumeArgs(words(saved), words(next))).toEqual(words(merged));
  });

  test.each([
    ['', '-r id', /^--resume .*decides the session/],
    ['', '-w', /^--worktree .*worktree that it had/],
    ['', '-p hi', /one turn/],
    ['--sandbox strict', '--sandbox off', /--sandbox strict/],
  ])('refuses %s + %s', (saved, next, message) => {
    expect(() => mergeResumeArgs(words(saved), words(next))).toThrow(invalid(message));
  });
});

test.each([
  [
    '-m a --yolo --deny X',
    '--model=b --permission-mode plan --deny Y',
    '--deny X --model=b --permission-mode plan --deny Y',
  ],
  ['--disallowed-tools a', '--disallowed-tools b', '--disallowed-tools a,b'],
  ['--allow a --future x', '--allow b --future y', '--allow a --future x --allow b --future y'],
  ['--sandbox strict', '--sandbox workspace', '--sandbox workspace'],
])('the config’s %s under %s', (defaults, given, merged) => {
  expect(mergeArgs(FLAGS, words(defaults), words(given), 'defaults')).toEqual(words(merged));
});
