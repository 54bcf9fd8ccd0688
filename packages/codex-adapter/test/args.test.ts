import { mergeArgs } from '@hcom-grok/core';
import fc from 'fast-check';
import { codex, mergeResumeArgs } from 'hcom-grok/codex';
import { describe, expect, test } from 'vitest';
import { FLAGS } from '../src/args/flags.ts';
import { planArgs } from '../src/launch/plan.ts';
import { publicSettings } from '../src/launch/profile.ts';
import { inlineToml, tableOf } from '../src/launch/table.ts';

const words = (line) => line.split(' ').filter(Boolean);
const plan = (line, { defaults = [], ...more }) =>
  planArgs({
    args: mergeArgs(FLAGS, defaults, words(line), 'defaults'),
    cwd: '/p',
    origin: { type: 'new' },
    terminal: 'hidden',
    ...more,
  });

describe('mergeResumeArgs', () => {
  test.each([
    ['-s read-only -m a hello', '', '--sandbox=read-only --model=a'],
    ['-sread-only -m=a', '--model b go', '--sandbox=read-only --model=b -- go'],
    ['-s read-only', '-c sandbox_mode=workspace-write', '--config=sandbox_mode=workspace-write'],
    ['--yolo', '-s read-only', '--sandbox=read-only'],
    ['-c a=1 -c b=2 --disable x', '-c a=3 --enable x', '--config=b=2 --config=a=3 --enable=x'],
    ['--add-dir a -C sub -i x.png y.png', '--add-dir b', '--add-dir=a --add-dir=b'],
    ['resume --last -p work', '', '--profile=work'],
    ['--novel 1 --other=2', '--novel 3', '--other=2 --novel 3'],
  ])('%s, then %s', (saved, next, merged) => {
    expect(mergeResumeArgs(words(saved), words(next))).toEqual(words(merged));
  });

  test('the agent decides the session', () => {
    expect(() => mergeResumeArgs([], ['resume', '--last'])).toThrow(/decides the session/);
  });
});

describe('planArgs', () => {
  test('permissions go to the server and not to the TUI, and a flag beats -c', () => {
    const origin = { type: 'fork', sessionId: 'ID' };
    const planned = plan('-s read-only -c sandbox_mode=x -m a --add-dir d -C sub go', { origin });
    expect(tableOf(planned.settings)).toEqual({ sandbox_mode: 'read-only', model: 'a' });
    expect(planned).toMatchObject({ cwd: '/p/sub', addedFolders: ['/p/sub/d'] });
    expect(planned.tui).toEqual(words('fork --model=a --cd=/p/sub -- ID go'));
  });

  test('the command line beats the configured arguments', () => {
    const { settings } = plan('-s read-only', { defaults: ['--yolo', '--search'] });
    expect(tableOf(settings)).toEqual({ sandbox_mode: 'read-only', web_search: 'live' });
  });

  test.each([
    ['exec hi', /starts no agent/],
    ['--remote ws://x', /app-server of its own/],
    ['--worktree', /git worktree add/],
    ['-s', /has no value/],
    ['-s -m a', /has no value/],
    ['--yolo=false', /takes no value/],
    ['-c nothing', /key=value/],
    ['-s read-only --yolo', /both set sandbox_mode/],
    ['--novel', /headless Codex cannot take --novel/],
    ['resume x', /hcom-grok resume ID/],
    ['two words', /Put it in quotes/],
  ])('refuses %s', (line, message) => {
    expect(() => plan(line, { terminal: undefined })).toThrow(message);
  });
});

test('any value of a profile survives the command line', () => {
  const text = fc.string({ unit: 'binary' });
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.integer(),
      fc.boolean(),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(text, tie('value'), { maxKeys: 3 }),
    ),
  }));
  const property = fc.property(
    value,
    (key) => void expect(tableOf([['key', inlineToml(key)]])).toEqual({ key }),
  );
  fc.assert(property, { seed: 1 });
});

test('a profile’s secrets stay off the command line', () => {
  const profile = {
    model_providers: { own: { base_url: 'u', experimental_bearer_token: 'S', http_headers: { a: 'S' } } },
    mcp_servers: { db: { args: ['S'] } },
  };
  expect(publicSettings(profile)).toEqual([['model_providers', '{"own"={"base_url"="u"}}']]);
});

test('codex() refuses options that it does not have', () => {
  expect(() => codex({ model: 'x' })).toThrow(/takes only `command`/);
});
