import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { findFlag } from '@hcom-grok/core';
import { createLab, GROK_VERSIONS, installGrok, type Lab } from '@hcom-grok/testkit';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { FLAGS, mergeResumeArgs } from '../src/args/flags.ts';
import { openGrok } from './grok-terminal.ts';

describe.each(GROK_VERSIONS)('Grok %s', (version) => {
  let lab: Lab;
  beforeAll(async () => {
    lab = await createLab();
    await installGrok(lab, version);
  });
  afterAll(() => lab.close());

  const output = (...args: string[]) =>
    new Promise<string>((resolve) => {
      execFile('grok', args, { env: lab.env, cwd: lab.cwd }, (_, stdout, stderr) => resolve(stdout + stderr));
    });

  test('the table has every flag, alias and subcommand of --help', async () => {
    const [options, commands] = (await output('--help')).split('Options:\n')[1].split('Commands:\n');
    const entries = options.split(/^(?= {2}-\w, | {6}--)/m);
    expect(entries.length).toBeGreaterThan(30);
    for (const entry of entries) {
      const [, short, name, value] = /^ +(?:(-\w), )?(--[\w-]+)(?: ([<[]))?/.exec(entry);
      const aliases = [short, /alias(?:es)?: (--[\w-]+)/.exec(entry)?.[1]].filter(Boolean);
      expect(findFlag(FLAGS, name), name).toMatchObject({
        name,
        value: { '<': 'required', '[': 'optional' }[value] ?? 'none',
        aliases: expect.arrayContaining(aliases),
      });
    }
    expect(Object.keys(FLAGS.subcommands)).toEqual(
      expect.arrayContaining(commands.match(/(?<=^ {2})[\w-]+/gm)),
    );
  });

  test('every spelling in the table takes a value as the table says, hidden ones too', async () => {
    for (const { name, aliases, value } of FLAGS.flags) {
      if (['--help', '--version'].includes(name) || (name === '--memory-flush' && version === '1.0.5'))
        continue;
      for (const spelling of [name, ...aliases].filter((word) => word.startsWith('--'))) {
        // Each of these stops in the argument parser, before Grok starts.
        const [args, complaint] = {
          none: [[`${spelling}=x`, '--help'], /unexpected value/],
          required: [[spelling, '--help'], /value is required/],
          optional: [[spelling, '--help'], /^Grok Build TUI/],
        }[value];
        expect(await output(...args), spelling).toMatch(complaint);
      }
    }
  });

  test('Grok resumes with merged arguments, and takes a subcommand behind -- as the prompt', async ({
    onTestFinished,
  }) => {
    const id = randomUUID();
    const saved = ['-s', id, '--minimal', '--deny', 'Bash(rm *)', '--effort', 'low', 'first'];
    const first = openGrok(lab, saved);
    onTestFinished(first.close);
    await first.until('Worked for');
    await first.close();

    const merged = mergeResumeArgs(saved, ['--fullscreen', '--deny', 'Bash(mv *)', '--', 'login']);
    const second = openGrok(lab, ['--resume', id, ...merged]);
    onTestFinished(second.close);
    const { messages } = await lab.model.received('<user_query>\nlogin');
    expect(messages.filter(({ text }) => text.includes('<user_query>\nfirst'))).toHaveLength(1);
  });
});
