import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { openBus } from 'hcom-grok';
import { createLab } from 'hcom-grok/testing';

export const CLI =
  process.env.HCOM_GROK_TEST_CLI ?? fileURLToPath(new URL('../../dist/cli.cjs', import.meta.url));

/** In the `postgres` project, gives the lab a database of its own. Elsewhere it stays on SQLite. */
export async function useProjectStore(lab) {
  if (!process.env.HCOM_GROK_TEST_POSTGRES) return;
  const [{ inject }, { createDatabase }] = await Promise.all([import('vitest'), import('./postgres.ts')]);
  lab.env.HCOM_GROK_URL = await createDatabase(inject('postgres'));
}

/** A lab, a bus in its home, a member named `lead`, and the built CLI on the same bus. Use with `await using`. */
export async function rig({ script, install, config, window } = {}) {
  const lab = await createLab(script, { window });
  await useProjectStore(lab);
  await install?.(lab);
  const bus = await openBus({ env: lab.env, config });
  const lead = await bus.join('lead');

  const start = (args, { env, ...options } = {}) =>
    spawn(process.execPath, [CLI, ...args], { cwd: lab.cwd, env: { ...lab.env, ...env }, ...options });
  const cli = async (args, { input, ...options } = {}) => {
    const child = start(args, options);
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'])
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
      });
    child.stdin.on('error', () => {}).end(input);
    const [code] = await once(child, 'close');
    return { code, ...output };
  };
  return {
    lab,
    bus,
    lead,
    model: lab.model,
    start,
    cli,
    launch: (tool, options) => bus.launch(tool, { cwd: lab.cwd, ...options }),
    delivery: async ({ id }) => (await bus.trace(id)).deliveries[0],
    async [Symbol.asyncDispose]() {
      // Some tests break the store on purpose, and `kill` has ended the agents by the time it says so.
      await bus.kill('all').catch((error) => error.code === 'store' || Promise.reject(error));
      await bus.close();
      await lab.close();
    },
  };
}
