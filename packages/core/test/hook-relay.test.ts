import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { HOOK_COMMAND, serveHooks } from '../src/process/hook-relay.ts';
import { Scratch, tempFolder } from '../src/process/scratch.ts';

async function serve(handle) {
  const scratch = new Scratch(tempFolder({ TMPDIR: '' }), { watch: () => () => {} });
  const close = () => scratch.remove();
  onTestFinished(close);
  return { env: await serveHooks(scratch, 'MARK', handle), close, scratch, folder: scratch.path };
}

async function runHook(env, input) {
  const hook = spawn('/bin/sh', ['-c', HOOK_COMMAND], { env });
  hook.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([
    text(hook.stdout),
    text(hook.stderr),
    once(hook, 'close'),
  ]);
  return { stdout, stderr, code };
}
const SILENT = { stdout: '', stderr: '', code: 0 };

test('hooks side by side each print their own answer', async () => {
  const { env } = await serve(async ({ payload, mark }) => ({ echo: payload, mark }));
  const payloads = Array.from({ length: 8 }, (_, index) => `${index} 語 '$(id)' `.repeat(10_000));
  const results = await Promise.all(
    payloads.map((payload) => runHook({ ...env, MARK: 'a %s b' }, JSON.stringify(payload))),
  );
  expect(results.map(({ stdout }) => JSON.parse(stdout))).toEqual(
    payloads.map((echo) => ({ echo, mark: 'a %s b' })),
  );
});

test('under a tool that we did not launch, it is silent and needs no program', async () => {
  expect(await runHook({ PATH: '/nowhere' }, '{}')).toEqual(SILENT);
});

test.each(['', '{"torn', '{"ok":1}'])(
  'input %j that is not understood exits 0, and leaves no file',
  async (input) => {
    const { env, folder } = await serve(() => Promise.reject(new Error('not ours')));
    expect(await runHook(env, input)).toEqual(SILENT);
    expect(readdirSync(folder)).toEqual(['calls']);
  },
);

test('a hook that is waiting ends when its host does, and later ones end at once', async () => {
  const { env, close } = await serve(() => new Promise(() => close()));
  expect(await runHook(env, '{}')).toEqual(SILENT);
  expect(await runHook(env, '{}')).toEqual(SILENT);
});

test('hooks are heard again after their folder is cleaned away', async () => {
  const { env, folder } = await serve(async () => ({ heard: true }));
  rmSync(folder, { recursive: true });
  await expect.poll(async () => (await runHook(env, '{}')).stdout).toBe('{"heard":true}');
});
