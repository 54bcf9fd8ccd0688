import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installClaude, installCodex, installGrok, type Lab, makeRepository } from 'hcom-grok/testing';
import ts from 'typescript';
import type { Role } from './cast.ts';
import { SECRET } from './plan.ts';

const INSTALLERS = { grok: installGrok, claude: installClaude, codex: installCodex };

/** Puts the tools in the lab, and a host program that imports the built package. Returns that program's path. */
export async function setStage(lab: Lab, cast: readonly Role[]): Promise<string> {
  for (const tool of new Set(cast.map((role) => role.tool))) await INSTALLERS[tool](lab);
  for (const folder of [lab.cwd, lab.otherCwd]) await writeFile(join(folder, SECRET.file), SECRET.content);
  await makeRepository(lab);
  // These agents write to each other without end, which the loop guard would rightly stop.
  lab.env.HCOM_GROK_MAX_HOPS = '1000000';

  const folder = join(lab.home, 'host');
  const program = join(folder, 'host.mjs');
  const source = await readFile(new URL('host.ts', import.meta.url), 'utf8');
  await mkdir(join(folder, 'node_modules'), { recursive: true });
  await symlink(fileURLToPath(new URL('../..', import.meta.url)), join(folder, 'node_modules', 'hcom-grok'));
  await writeFile(program, ts.transpile(source, { target: ts.ScriptTarget.ES2022 }));
  return program;
}
