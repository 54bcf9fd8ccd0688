import { cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { installGrok, mailIn, processesOf } from 'hcom-grok/testing';
import { expect, test } from 'vitest';
import { openShell, put, which } from '../support/machine.ts';
import { exec, newcomer, publishRepository, publishTarball } from './newcomer.ts';

const README = readFileSync('README.md', 'utf8');
const PROJECT = '{"name":"app","private":true,"type":"module"}';

/** Both addons load, and a message passes from one process to another. */
async function expectWorking(user, command) {
  put(join(user.lab.bin, 'grok'), '#!/bin/sh\necho grok 1.0.41', 0o755);
  const printed = await user.run(
    `${command} status; ${command} join --name pi; ${command} send @pi -- it works; ${command} listen --name pi`,
  );
  expect(printed).toMatch(/ok +native modules.*it works/s);
}

test("the README's first screen leads to two Grok terminals that pass a message and its reply", async () => {
  const script = ({ agent, fresh }) => {
    if (fresh.includes('Ask nova'))
      return { run: "hcom-grok send @nova --intent request -- 'Review my last commit.'" };
    const [mail] = mailIn(fresh);
    if (agent === 'nova' && mail)
      return { run: `hcom-grok send @luna --reply-to ${mail.id} -- 'It looks good.'` };
    return mail && `Nova says: ${mail.body}`;
  };
  await using user = await newcomer({ node: 24, manager: 'npm 12', script });
  const { lab } = user;
  // Only the login is the lab's. Grok itself comes as its makers' README says.
  await installGrok(lab);
  for (const path of [join(lab.bin, 'grok'), join(lab.env.GROK_HOME, 'bin')])
    rmSync(path, { recursive: true });
  put(join(lab.home, '.zshrc'), "PS1='shell> '\n");
  lab.env.SHELL = which('zsh');
  await user.run(`npm install -g @xai-official/grok@1.0.41; git clone -q ${publishRepository(lab)} ~/clone`);

  const [install, first, second] = /```sh\n(.*?)```/s.exec(README)[1].replace(/ *#.*/g, '').split('\n');
  await user.run(install, join(lab.home, 'clone'));
  expect(await user.run('id -u; node -v; npm -v; command -v cc make python3 || echo none')).toMatch(
    /^[1-9]\d*\nv24\..*\n12\..*\nnone\n$/,
  );
  await using luna = openShell(lab, [...user.become, lab.env.SHELL]);
  await using nova = openShell(lab, [...user.become, lab.env.SHELL]);
  await Promise.all([luna.run(first), nova.run(second)]);
  await expect
    .poll(() => user.run('hcom-grok list'), { timeout: 90_000, interval: 500 })
    .toMatch(/luna.*idle.*nova.*idle/s);
  await luna.terminal.submit('Ask nova to review my last commit.');
  await luna.terminal.shows('Nova says: It looks good.');
  expect([
    lab.model.copies('nova', 'Review my last commit.'),
    lab.model.copies('luna', 'It looks good.'),
  ]).toEqual([1, 1]);
  expect(await user.run('hcom-grok status; hcom-grok kill all')).toContain('Ended luna, nova.');
  await expect.poll(() => processesOf(lab).filter(({ command }) => /grok/.test(command))).toEqual([]);
});

test('the packed package has its types, and passes conformance for a user who is not root', async () => {
  await using user = await newcomer({ node: 24, manager: 'npm 12' });
  const { cwd } = user.lab;
  put(join(cwd, 'package.json'), PROJECT);
  put('dist/compile-cache/stale', '');
  await user.run(`npm install ${await publishTarball(user.lab)} @types/node@20`);
  expect(readdirSync(join(cwd, 'node_modules/hcom-grok/dist'))).not.toContain('compile-cache');
  user.shareCache(cwd);
  cpSync('examples', join(cwd, 'examples'), { recursive: true });
  cpSync('test/package/end-to-end.js', join(cwd, 'end-to-end.js'));
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: 'nodenext',
    target: 'esnext',
    allowImportingTsExtensions: true,
  };
  put(join(cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: ['examples'] }));
  await exec(resolve('node_modules/.bin/tsc'), [], { cwd });
  expect(await user.run('node --test --test-reporter=spec end-to-end.js')).toMatch(/pass [1-9]\d+\n. fail 0/);
});

test.each([
  [22, 'npm 11', 'npm install'],
  [24, 'pnpm', 'pnpm add'],
  [22, 'bun', 'bun add'],
])('on Node %i, %s installs the tarball in a project', async (node, manager, add) => {
  await using user = await newcomer({ node, manager });
  put(join(user.lab.cwd, 'package.json'), PROJECT);
  await user.run(`${add} --ignore-scripts ${await publishTarball(user.lab)}`);
  await expectWorking(user, 'node_modules/.bin/hcom-grok');
});

test("npm 11 installs from a project's own lockfile with the manual's setting", async () => {
  await using user = await newcomer({ node: 24, manager: 'npm 11' });
  const [setting] = /"allowScripts": {.*?}/.exec(readFileSync('docs/install.md', 'utf8'));
  put(join(user.lab.cwd, 'package.json'), PROJECT.replace('{', `{${setting},`));
  await user.run(`npm install ${await publishTarball(user.lab)}; npm ci`);
  await expectWorking(user, 'node_modules/.bin/hcom-grok');
});

test.each([
  [24, 'npm 11', 'npm install -g'],
  [22, 'npm 12', 'npm install -g'],
  [22, 'pnpm', 'export PNPM_HOME=~/node; pnpm add -g'],
  [24, 'bun', 'export BUN_INSTALL=~/node; bun add -g'],
])('on Node %i, %s installs the tarball globally', async (node, manager, add) => {
  await using user = await newcomer({ node, manager });
  await user.run(`${add} ${await publishTarball(user.lab)}`);
  await expectWorking(user, 'hcom-grok');
});

test.each(['npm 11', 'npm 12'])("%s installs from a git URL with the README's command", async (manager) => {
  await using user = await newcomer({ node: 24, manager });
  put(join(user.lab.cwd, 'package.json'), PROJECT);
  await user.run(
    /`(npm install [^`]*)GIT_URL`/.exec(README)[1].concat(`git+file://${publishRepository(user.lab)}`),
  );
  await expectWorking(user, 'node_modules/.bin/hcom-grok');
});

test.each([
  [22, 'npm 11', 'npm start'],
  [24, 'npm 12', 'npm test -- packages/core/test/store/send.test.ts'],
  [24, 'pnpm', 'pnpm install'],
  [22, 'bun', 'bun install'],
])('on Node %i with %s, `%s` is the whole set-up of a clone', async (node, manager, line) => {
  await using user = await newcomer({ node, manager });
  await user.run(`git clone -q ${publishRepository(user.lab)} .; ${line}`);
  await expectWorking(user, 'dist/cli.cjs');
});

test('this install works on the newer Nodes, whichever Node made it', async () => {
  await using user = await newcomer({ node: 22, manager: 'npm 11' });
  const args = [resolve('dist/cli.cjs'), 'join', '--name', 'pi'];
  expect(await exec(join(user.lab.home, 'node/bin/node'), args, { env: user.lab.env })).toContain(
    'bus is pi',
  );
});
