import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { loadSqlite } from '@hcom-grok/core';
import { createLab } from 'hcom-grok/testing';
import pg from 'pg';
import { settingsFor } from '../../src/open-bus.ts';
import { put } from './machine.ts';

const ROOT = join(import.meta.dirname, '../..');
const FIXTURES = join(ROOT, 'test/fixtures/v1');

/** The stored history must not be pruned, however old the fixture gets. */
export const KEEP_HISTORY = { retention_days: 36_500 };

/** Gives the lab the store and the saved launches of the first version. */
export async function restoreV1(lab) {
  const { stateDir, privateDir, postgres } = settingsFor({ env: lab.env });
  cpSync(join(FIXTURES, 'launches'), join(privateDir, 'launches'), { recursive: true });
  const dump = (file) => readFileSync(join(FIXTURES, file), 'utf8').replaceAll('/lab/project', lab.cwd);
  if (postgres) {
    const client = new pg.Client(postgres.url);
    await client.connect();
    // The dead host's lease would count for a while on a server that has just started.
    await client.query(`${dump('postgres.sql')} delete from hcom_grok.leases`).finally(() => client.end());
  } else {
    mkdirSync(stateDir, { recursive: true });
    new (loadSqlite())(join(stateDir, 'bus.db')).exec(dump('sqlite.sql')).close();
  }
}

/** Runs an example of the first version as a user's project would, against the built package. Returns its output. */
export async function runV1Example(name) {
  await using user = await createLab();
  put(join(user.cwd, 'package.json'), '{"type":"module"}');
  cpSync(join(FIXTURES, 'examples'), user.cwd, { recursive: true });
  mkdirSync(join(user.cwd, 'node_modules'));
  symlinkSync(ROOT, join(user.cwd, 'node_modules/hcom-grok'));
  symlinkSync(join(ROOT, 'node_modules/valibot'), join(user.cwd, 'node_modules/valibot'));
  // The lab finds its cached tools from the working folder. This tsconfig has no paths that lead to the source.
  const env = {
    ...user.env,
    TSX_TSCONFIG_PATH: put(join(user.cwd, 'tsconfig.json'), '{"compilerOptions":{"target":"ES2023"}}'),
  };
  const args = ['--import', 'tsx', join(user.cwd, `${name}.ts`)];
  return (await promisify(execFile)(process.execPath, args, { cwd: ROOT, env })).stdout;
}
