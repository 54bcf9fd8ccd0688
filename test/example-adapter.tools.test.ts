import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { openBus } from 'hcom-grok';
import { conformance, createLab, installCodex, obedient } from 'hcom-grok/testing';
import { afterAll, beforeAll, describe, test } from 'vitest';

let project: string;
let miniCodex: typeof import('../examples/adapter/tool.ts').default;

// A detached host imports the adapter in plain Node, so it is compiled and installed beside the built package.
// Vitest leaves what is under node_modules to Node, so this process resolves its imports as a user's would too.
beforeAll(async () => {
  project = await mkdtemp(join(tmpdir(), 'example-adapter-'));
  const modules = join(project, 'node_modules');
  await mkdir(modules);
  await symlink(resolve('.'), join(modules, 'hcom-grok'));
  await symlink(resolve('node_modules/valibot'), join(modules, 'valibot'));
  const outfile = join(modules, 'mini-codex/index.mjs');
  await build({
    entryPoints: ['examples/adapter/tool.ts'],
    outfile,
    bundle: true,
    external: ['hcom-grok', 'valibot'],
    platform: 'node',
    format: 'esm',
    target: 'node20',
  });
  miniCodex = (await import(pathToFileURL(outfile).href)).default;
});
afterAll(() => rm(project, { recursive: true, force: true }));

describe.concurrent('the example adapter', () => {
  const cases = conformance({
    openBus,
    install: installCodex,
    tool: () => miniCodex(),
    midTurn: true,
    // Codex asks only about a command that wants to leave its sandbox.
    risky: (path) => ({
      tool: { name: 'exec_command', input: { cmd: `rm ${path}`, sandbox_permissions: 'require_escalated' } },
    }),
  });
  for (const { name, run, heavy } of cases) test(name, run, heavy ? 180_000 : undefined);

  test('its flags reach Codex and outlast a resume, and a fork inherits the transcript', async ({
    expect,
  }) => {
    await using lab = await createLab(obedient());
    await installCodex(lab);
    await using bus = await openBus({ env: lab.env });
    const me = await bus.join('lead');
    const launch = (args) => bus.launch(miniCodex(), { name: 'luna', cwd: lab.cwd, args });
    await expect(launch(['--cd', '/'])).rejects.toThrow(/the launch chooses the folder/);
    await expect(launch(['--yolo'])).rejects.toThrow(/cannot take "--yolo"/);

    const agent = await launch(['-s', 'read-only']);
    await me.ask('luna', 'first question');
    await agent.stop();
    await bus.resume('luna');
    const fork = await bus.fork('luna', { name: 'nova' });
    await me.ask('nova', 'second question');
    expect(lab.model.heard('nova')).toContain('read-only');
    expect(lab.model.heard('nova')).not.toContain('workspace-write');
    expect((await fork.transcript()).map(({ user }) => /\w+ question/.exec(user)?.[0])).toEqual([
      'first question',
      'second question',
    ]);
  });
});
