import { execFile, execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { createLab } from 'hcom-grok/testing';
import { fetchPackage } from '../../packages/testkit/src/lab/npm-tool.ts';

const PLATFORM = `${process.platform}-${process.arch}`;
const NODES = { 22: '22.24.0', 24: '24.24.0' };
const MANAGERS = {
  'npm 11': ['npm', '11.19.1', 'npm/bin/npm-cli.js'],
  'npm 12': ['npm', '12.2.3', 'npm/bin/npm-cli.js'],
  pnpm: ['pnpm', '12.31.0', `@pnpm/exe.${PLATFORM}/pnpm`],
  bun: ['bun', '1.5.0', `@oven/bun-${PLATFORM}/bin/bun`],
};
const WITHHELD =
  /^(node|nodejs|npm|npx|corepack|g?make|python.*|cpp.*|(.*-)?(cc|gcc|g\+\+|c\+\+|clang)(-.*)?)$/;
const NOBODY = '65534';
const isRoot = process.getuid() === 0;

export const exec = (file, args, options) =>
  promisify(execFile)(file, args, { maxBuffer: Infinity, ...options }).then(
    ({ stdout }) => stdout,
    (error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`.slice(-6000))),
  );

/** How this machine reaches the registry, which a fresh home does not know. */
const registry = () => ({
  npm_config_registry: execFileSync('npm', ['config', 'get', 'registry'], { encoding: 'utf8' }).trim(),
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) =>
      /^(NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|(HTTPS?|NO)_PROXY)$/i.test(name),
    ),
  ),
});

/** A user who is not root, with a fresh home, their own Node and package manager, and no compiler. */
export async function newcomer({ node, manager, script }) {
  const lab = await createLab(script);
  const [own, system] = ['node/bin', 'system'].map((name) => join(lab.home, name));
  for (const folder of [own, system]) mkdirSync(folder, { recursive: true });
  for (const name of readdirSync('/usr/bin'))
    if (!WITHHELD.test(name)) symlinkSync(join('/usr/bin', name), join(system, name));
  rmSync(join(lab.bin, 'node'));

  // These are copies, since the cache may lie where another user cannot read.
  const nodes = await fetchPackage(`node-${PLATFORM}`, NODES[node]);
  cpSync(join(nodes, `node-${PLATFORM}/bin/node`), join(own, 'node'));
  const [name, version, program] = MANAGERS[manager];
  cpSync(await fetchPackage(name, version), join(lab.home, 'manager'), {
    recursive: true,
    verbatimSymlinks: true,
  });
  symlinkSync(join(lab.home, 'manager', program), join(own, name));
  lab.env.PATH = [own, lab.bin, system].join(':');

  const become = isRoot
    ? ['/usr/bin/setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups']
    : [];
  const handOver = () => isRoot && execFileSync('chown', ['-hR', `${NOBODY}:${NOBODY}`, dirname(lab.home)]);
  return {
    lab,
    /** The words that run a command as this user. */
    become,
    handOver,
    /** Runs a line of `sh` as this user, with the registry in reach and no tool's variables. */
    run(line, cwd = lab.cwd) {
      handOver();
      const { HOME, TMPDIR, PATH } = lab.env;
      return exec('/usr/bin/env', [...become, '/bin/sh', '-ec', line], {
        cwd,
        env: { HOME, TMPDIR, PATH, ...registry() },
      });
    },
    /** Saves the testkit from downloading Grok again in that project. */
    shareCache(project) {
      const cache = 'node_modules/.cache/hcom-grok';
      for (const name of ['grok-1.0.41', 'xai-official-grok-1.0.41'])
        cpSync(join(cache, name), join(project, cache, name), { recursive: true, verbatimSymlinks: true });
    },
    [Symbol.asyncDispose]: lab.close,
  };
}

/** Makes a repository of the working tree, uncommitted changes included, and returns its path. */
export function publishRepository({ home }) {
  const repository = join(home, 'origin');
  const files = execFileSync('git', ['ls-files', '-zco', '--exclude-standard'], { encoding: 'utf8' });
  for (const file of files.split('\0').filter(existsSync)) cpSync(file, join(repository, file));
  const commit =
    'git init -q && git add . && git -c user.name=test -c user.email=test@lab.invalid commit -qm Publish';
  execFileSync('sh', ['-c', commit], { cwd: repository });
  return repository;
}

export async function publishTarball({ home }) {
  const args = ['pack', '--silent', '--no-json', '--ignore-scripts', '--pack-destination', home];
  return join(home, (await exec('npm', args)).trim());
}
