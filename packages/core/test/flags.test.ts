import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { flagValue, flagValues, formatArgs, hasFlag, parseArgs } from '../src/flags/args.ts';
import { mergeArgs } from '../src/flags/merge.ts';
import { flagRows } from '../src/flags/table.ts';

const SEEDED = { seed: 41, numRuns: 300 };
const TABLE = {
  flags: [
    ...flagRows('--model,-m --rules,--append', { value: 'required' }),
    ...flagRows('--no-web --quiet,-q', { value: 'none' }),
    ...flagRows('--dirs', { value: 'list' }),
    ...flagRows('--allow', { value: 'required', merge: 'add-to-defaults' }),
    ...flagRows('--deny,--forbid', { value: 'required', merge: 'add' }),
    ...flagRows('--block', { value: 'list', merge: 'add' }),
    ...flagRows('--without', { value: 'required', merge: 'union' }),
    ...flagRows('--sandbox', { value: 'required', merge: 'fixed' }),
    ...flagRows('--yolo --careful', { value: 'none', sets: ['permissions'] }),
    ...flagRows('--set', { value: 'required', sets: (value) => [value.split('=')[0]] }),
    ...flagRows('--cwd', { value: 'required', lifetime: 'launch' }),
    ...flagRows('--continue,-c', { value: 'none', lifetime: 'session' }),
    ...flagRows('--worktree,-w', { value: 'optional', lifetime: 'session' }),
  ],
  subcommands: { resume: 'session', login: { reason: 'opens no session', fix: 'Run it yourself.' } },
};
const words = (line) => line.split(' ').filter(Boolean);
const parse = (args) => parseArgs(TABLE, args);
const meaning = ({ subcommand, options, operands }) => ({
  subcommand,
  options: options.map(({ name, values }) => [name, ...values]),
  operands,
});

describe('parseArgs', () => {
  test.each([
    [
      '-mlab -m=x',
      [
        ['--model', 'lab'],
        ['--model', 'x'],
      ],
      [],
    ],
    [
      '--append=-a=b --rules= hi',
      [
        ['--rules', '-a=b'],
        ['--rules', ''],
      ],
      ['hi'],
    ],
    ['-cw tree hi', [['--continue'], ['--worktree', 'tree']], ['hi']],
    ['-w --yolo hi', [['--worktree'], ['--yolo']], ['hi']],
    ['-w -- -c login', [['--worktree']], ['-c', 'login']],
    ['--model login', [['--model', 'login']], []],
    [
      '--dirs a b --dirs=c d',
      [
        ['--dirs', 'a', 'b'],
        ['--dirs', 'c'],
      ],
      ['d'],
    ],
    [
      '--new a --newer=b -cz hi there',
      [
        ['--new', 'a'],
        ['--newer', 'b'],
        ['-cz', 'hi'],
      ],
      ['there'],
    ],
  ])('%s', (line, options, operands) => expect(meaning(parse(words(line)))).toEqual({ options, operands }));

  test('a value starts with a dash only for a tool that allows it', () => {
    const rules = (dashValues) =>
      flagValue(parseArgs({ ...TABLE, dashValues }, ['--rules', '-c']), '--rules');
    expect([rules(true), rules(false)]).toEqual(['-c', undefined]);
  });

  test.each([false, true])(
    'any words keep their meaning through formatting (attached: %s)',
    (attachValues) => {
      const table = {
        ...TABLE,
        attachValues,
        flags: TABLE.flags.filter(({ value }) => !attachValues || value !== 'list'),
      };
      const word = fc.oneof(
        fc.constantFrom(...table.flags.flatMap(({ name, aliases }) => [name, ...aliases])),
        fc.constantFrom('--', '-', '-cw', '-c-x', '--x=1', '=x', 'resume'),
        fc.string(),
      );
      const property = fc.property(fc.array(word), (line) => {
        const args = parseArgs(table, line);
        expect(meaning(parseArgs(table, formatArgs(table, args)))).toEqual(meaning(args));
      });
      fc.assert(property, SEEDED);
    },
  );
});

describe('mergeArgs', () => {
  test.each([
    ['defaults', '--cwd a -c --allow a first', '--allow b', '--cwd a -c --allow a --allow b -- first'],
    ['defaults-on-resume', '--cwd a -c --allow a first', '--allow b', '--allow a --allow b'],
    ['saved', '--cwd a -c --allow a first', '--allow b', '--allow b'],
    ['saved', '--yolo --set a=1 --set b=1', '--careful --set a=2', '--set b=1 --careful --set a=2'],
    ['defaults', '--sandbox a first', 'resume id --sandbox b', 'resume --sandbox b -- id'],
  ])('%s: %s under %s', (kind, older, newer, merged) => {
    expect(mergeArgs(TABLE, words(older), words(newer), kind)).toEqual(words(merged));
  });

  test.each([
    ['', 'login', /^`login` opens no session\. Run it yourself\.$/],
    ['--deny', '--yolo', /^--deny has no value/],
    ['', '--yolo=false', /^--yolo takes no value/],
    ['', 'resume', /decides the session/],
    ['', '-c', /^--continue .*decides the session/],
    ['--sandbox a', '--sandbox b', /has --sandbox a/],
  ])('refuses %s under %s', (saved, next, message) => {
    expect(() => mergeArgs(TABLE, words(saved), words(next))).toThrow(message);
  });

  test('a tool with no table keeps every word, but for an exact repeat on a resume', () => {
    expect(mergeArgs(undefined, ['-x', 'a'], ['-x', 'b'])).toEqual(['-x', 'a', '-x', 'b']);
    expect(mergeArgs(undefined, ['-x'], ['-x'])).toEqual(['-x']);
    expect(mergeArgs(undefined, ['-x'], ['-x'], 'defaults')).toEqual(['-x', '-x']);
  });

  const written = ({ name, aliases, value }) =>
    fc
      .tuple(fc.constantFrom(name, ...aliases), fc.constantFrom('a', 'b', 'c d'), fc.boolean())
      .map(([spelling, text, joined]) => {
        if (value === 'none') return [spelling];
        const given = name === '--sandbox' ? 'strict' : text;
        return joined ? [`${spelling}=${given}`] : [spelling, given];
      });
  const commandLine = (flags) =>
    fc
      .subarray(flags)
      .chain((chosen) => fc.tuple(fc.subarray(['a prompt']), ...chosen.map(written)))
      .map((parts) => parts.flat());
  const lasting = TABLE.flags.filter(({ lifetime }) => !lifetime);
  const forAllMerges = (kind, check) =>
    fc.assert(
      fc.property(commandLine(TABLE.flags), commandLine(lasting), (older, newer) => {
        check(parse(mergeArgs(TABLE, older, newer, kind)), parse(older), parse(newer));
      }),
      SEEDED,
    );

  test.each(['saved', 'defaults', 'defaults-on-resume'])(
    '%s: no denial is lost, and no approval appears',
    (kind) => {
      forAllMerges(kind, (merged, older, newer) => {
        const both = { options: [...older.options, ...newer.options] };
        const listed = (args, name) => new Set(flagValues(args, name).flatMap((list) => list.split(',')));
        for (const name of ['--deny', '--block', '--without', '--sandbox'])
          expect(listed(merged, name)).toEqual(listed(both, name));
        expect(hasFlag(merged, '--no-web')).toBe(hasFlag(both, '--no-web'));
        expect(flagValues(both, '--allow')).toEqual(expect.arrayContaining(flagValues(merged, '--allow')));
      });
    },
  );

  test('on a resume new flags win, none is repeated, and nothing of the old launch is left', () => {
    forAllMerges('saved', (merged, _, newer) => {
      const single = merged.options
        .filter(({ flag }) => flag.merge !== 'add' && flag.name !== '--set')
        .map(({ name }) => name);
      expect(single).toEqual([...new Set(single)]);
      expect(merged.options.filter(({ flag }) => flag.lifetime)).toEqual([]);
      expect(merged.options).toEqual(
        expect.arrayContaining(newer.options.filter(({ name }) => name !== '--without')),
      );
      expect(merged.operands).toEqual(newer.operands);
    });
  });

  test('merging the same arguments again changes nothing', () => {
    forAllMerges('saved', (merged, _, newer) => {
      const again = mergeArgs(TABLE, formatArgs(TABLE, merged), formatArgs(TABLE, newer));
      expect(meaning(parse(again))).toEqual(meaning(merged));
    });
  });
});
