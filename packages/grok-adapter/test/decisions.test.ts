import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { explicit, parseArgs, primer } from '@hcom-grok/core';
import { addHooks, attach, auto, grok, hookStatus, removeHooks, sentinel } from 'hcom-grok/grok';
import { createLab } from 'hcom-grok/testing';
import { describe, expect, test } from 'vitest';
import { FLAGS } from '../src/args/flags.ts';
import { promptWouldAlter } from '../src/hazards.ts';
import { parseHook } from '../src/hooks/payload.ts';
import { chooseMode } from '../src/launch/plan.ts';
import { readPolicy, requireSystemInstall, requireWritableStore } from '../src/launch/policy.ts';

test('the primer fits 1,700 bytes, with the longest name and an ack policy’s line', () => {
  expect(
    Buffer.byteLength(primer('n'.repeat(40), [grok().primer, explicit().instruction])),
  ).toBeLessThanOrEqual(1700);
});

test.each([
  ['@luna, add @types/node', false],
  ['@@ -1 +1 @@', false],
  ['mail me@a.ts', false],
  ['see @a.ts', true],
  ['(@a.ts:3-9 there', true],
  ['@@a.ts', true],
  ['[Image #1: /x.png]', true],
])('a prompt would alter %j: %s', (text, altered) => {
  expect(promptWouldAlter(text, { fileExists: (path) => path === 'a.ts' })).toBe(altered);
});

describe('the mode', () => {
  const mode = (args, { terminal, strategy = auto(), sandbox } = {}) =>
    chooseMode({ terminal, strategy, env: {} }, parseArgs(FLAGS, args), { sandbox }).kind;

  test('is the best that keeps every flag', () => {
    expect(mode(['-m', 'x', 'a prompt'])).toBe('shared');
    expect(mode(['--minimal'])).toBe('attach');
    expect(mode([], { terminal: 'hidden' })).toBe('attach');
    for (const flag of ['--no-subagents', '--disable-web-search', '--allow=x', '--from-the-future'])
      expect(mode([flag])).toBe('sentinel');
    expect(mode([], { sandbox: 'workspace' })).toBe('sentinel');
    expect(mode([], { strategy: sentinel() })).toBe('sentinel');
    expect(() => mode([], { sandbox: 'workspace', strategy: attach() })).toThrow(/sandbox "workspace"/);
  });

  test('sees a sandbox and an ask rule in Grok’s config, as Windows saves it', async () => {
    await using lab = await createLab();
    mkdirSync(`${lab.home}/.grok`);
    writeFileSync(
      `${lab.home}/.grok/config.toml`,
      '\ufeff[sandbox]\r\nprofile = "strict"\r\n[permission]\r\nask = ["Bash(*)"]\r\n',
    );
    expect(readPolicy({ env: lab.env, home: `${lab.home}/.grok`, cwd: lab.cwd })).toEqual({
      sandbox: 'strict',
      asksAboutUs: true,
    });
  });

  test('is refused, with the fix, where the agent could not answer', () => {
    const env = { HOME: '/home/u' };
    const place = { env, home: '/home/u/.grok', cwd: '/work' };
    expect(() => requireSystemInstall('strict', env)).toThrow('under /usr');
    expect(() => requireWritableStore('strict', '/home/u/.grok/hcom', place)).toThrow(
      'HCOM_GROK_DIR=/home/u/.grok/sessions/hcom',
    );
    expect(() => requireWritableStore('read-only', '/home/u/.grok/hcom', place)).not.toThrow();
  });
});

describe('the hook file', () => {
  test('is added, verified and removed, however an editor saved it', async () => {
    await using lab = await createLab();
    expect(hookStatus(lab.env).state).toBe('missing');
    const { path } = addHooks(lab.env);
    writeFileSync(path, `\ufeff${readFileSync(path, 'utf8').replaceAll('\n', '\r\n')}`);
    expect(hookStatus(lab.env).state).toBe('current');
    writeFileSync(path, readFileSync(path, 'utf8').replace('"Stop"', '"SessionEnd"'));
    expect([hookStatus(lab.env).state, addHooks(lab.env).state, hookStatus(lab.env).state]).toEqual([
      'outdated',
      'current',
      'current',
    ]);
    removeHooks(lab.env);
    expect(readdirSync(dirname(path))).toEqual([]);
  });

  test.each(['not json', '{"hooks":{"Stop":[{"hooks":[{"command":"hcom hook"}]}]}}'])(
    'that holds %s is never changed',
    async (text) => {
      await using lab = await createLab();
      const { path } = addHooks(lab.env);
      writeFileSync(path, text);
      for (const change of [addHooks, removeHooks]) expect(() => change(lab.env)).toThrow(/left alone/);
      expect(readFileSync(path, 'utf8')).toBe(text);
    },
  );

  test.each([null, [], {}, { hook_event_name: 'Stop', session_id: 'claude-style' }])(
    'ignores the input %j',
    (payload) => {
      expect(parseHook({ payload, mark: '' })).toBeUndefined();
    },
  );
});
