import { once } from 'node:events';
import { mkdir, mkdtemp, realpath, rm, symlink } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type ModelOptions, type Script, ScriptedModel } from '../model/scripted-model.ts';

/** A throwaway home and a scripted model, in which real tools reach nothing of the user's and no other host. */
export interface Lab extends AsyncDisposable {
  readonly model: ScriptedModel;
  readonly home: string;
  /** An empty project folder. */
  readonly cwd: string;
  /** A second one, which the tools trust too. */
  readonly otherCwd: string;
  /** First on the PATH. */
  readonly bin: string;
  /** Built from nothing. Pass it to `openBus({ env })`, and to any process that you start. */
  readonly env: Record<string, string>;
  close(): Promise<void>;
}

/**
 * Makes a lab whose model follows the script. Closing it removes its folders.
 *
 * @example
 * ```ts
 * import { openBus } from 'hcom-grok';
 * import { createLab } from 'hcom-grok/testing';
 *
 * await using lab = await createLab(() => 'Looks good.', { window: 50_000 });
 * await using bus = await openBus({ env: lab.env });
 * ```
 */
export async function createLab(script?: Script, options?: ModelOptions): Promise<Lab> {
  const root = await realpath(await mkdtemp(join(tmpdir(), 'lab-')));
  const folder = async (name: string) => {
    await mkdir(join(root, name));
    return join(root, name);
  };
  const [home, cwd, otherCwd, bin, temp] = await Promise.all([
    folder('home'),
    folder('project'),
    folder('other'),
    folder('bin'),
    folder('tmp'),
  ]);
  // npm installs a tool as a script that looks for Node on the PATH.
  await symlink(process.execPath, join(bin, 'node'));
  const model = await ScriptedModel.start(script, options);
  // Tools that ignore their URL settings meet a proxy that hangs up.
  const deadEnd = createServer((socket) => socket.destroy());
  await once(deadEnd.listen(0, '127.0.0.1'), 'listening');
  const proxy = `http://127.0.0.1:${(deadEnd.address() as AddressInfo).port}`;

  const close = async () => {
    deadEnd.close();
    await model.close();
    await rm(root, { recursive: true, force: true, maxRetries: 10 });
  };
  const env = {
    HOME: home,
    TMPDIR: temp,
    PATH: `${bin}:/usr/bin:/bin`,
    SHELL: '/bin/bash',
    TERM: 'xterm-256color',
    LANG: 'C.UTF-8',
    HTTP_PROXY: proxy,
    HTTPS_PROXY: proxy,
    NO_PROXY: '127.0.0.1',
  };
  return { model, home, cwd, otherCwd, bin, env, close, [Symbol.asyncDispose]: close };
}
