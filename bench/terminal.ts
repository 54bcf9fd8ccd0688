import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createEmulator } from '@hcom-grok/core';
import { readComposer } from 'hcom-grok/grok';
import { eventually } from 'hcom-grok/testing';
import { spawn } from 'node-pty';
import { grokLab } from './bare-grok.ts';
import { alternate, CLI, type Result } from './measure.ts';

const FLOOD_LINES = 4000;
const flood = (mark: string) =>
  `${Array.from({ length: FLOOD_LINES }, (_, line) => `- line ${line} of a long answer, with **bold** and \`code\` in it`).join('\n')}\n\n${mark}`;

/** A person's terminal, on Grok alone or on the CLI with its default route. */
async function seat(throughHost: boolean, args: string[]) {
  const lab = await grokLab(({ fresh }) => flood(`END${/flood (-?\d+)/.exec(fresh)?.[1]}END`));
  const [command, words] = throughHost
    ? [process.execPath, [CLI, 'grok', ...args]]
    : [join(lab.bin, 'grok'), ['--session-id', randomUUID(), ...args]];
  const pty = spawn(command, words, { cols: 120, rows: 40, cwd: lab.cwd, env: lab.env });
  const exited = new Promise((resolve) => pty.onExit(resolve));
  const emulator = createEmulator(120, 40);
  emulator.xterm.onData((answer) => pty.write(answer));
  pty.onData((data) => emulator.write(data));
  const empty = () =>
    eventually('the composer is empty', async () => readComposer(await emulator.screen()).kind === 'empty');
  await empty();
  await sleep(2000);

  /** From writing the keys until the raw output holds the mark. */
  const timeTo = (mark: string, keys: string) =>
    new Promise<number>((resolve) => {
      let tail = '';
      const began = performance.now();
      const listener = pty.onData((data) => {
        tail = tail.slice(-mark.length) + data;
        if (!tail.includes(mark)) return;
        listener.dispose();
        resolve(performance.now() - began);
      });
      pty.write(keys);
    });
  return {
    async echo() {
      const ms = await timeTo('§', '§');
      await sleep(40);
      pty.write('\x7f');
      return ms;
    },
    async flood(round: number) {
      await empty();
      return timeTo(`END${round}END`, `\x1b[200~flood ${round}\x1b[201~\r`);
    },
    async [Symbol.asyncDispose]() {
      pty.kill('SIGTERM');
      await exited;
      await lab.close();
    },
  };
}

async function compare(
  name: string,
  act: 'echo' | 'flood',
  args: string[],
  options: Parameters<typeof alternate>[2],
): Promise<Result> {
  await using ours = await seat(true, args);
  await using bare = await seat(false, args);
  return await alternate(name, { ours: ours[act], baseline: bare[act] }, options);
}

export async function terminal(): Promise<Result[]> {
  return [
    await compare('Key echo through the terminal host', 'echo', [], { rounds: 100, restMs: 40 }),
    // Only in this mode does Grok print all of an answer, and not just the screenful at its end.
    await compare('A flood of output through the terminal host', 'flood', ['--minimal'], {
      rounds: 12,
      warmUps: 1,
      restMs: 500,
    }),
  ];
}
