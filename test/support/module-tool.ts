import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const built = (entry) => JSON.stringify(new URL(`../../dist/${entry}.js`, import.meta.url).href);

/** Writes a module as a user would, with the built package's exports in scope, and returns its path. */
export function writeModule({ lab }, name, source) {
  const imports = `
    import * as fs from 'node:fs';
    import { defineTool, HcomError, overChannel } from ${built('index')};
    import { memoryTool } from ${built('testing')};`;
  writeFileSync(join(lab.cwd, name), `${imports}\n${source}`);
  return join(lab.cwd, name);
}

/**
 * A tool with no process, which records each launch in the agent's folder. With the argument `hang` it is never
 * ready, and with `die` it kills its host.
 */
export const writeTool = (r) =>
  writeModule(
    r,
    'tool.mjs',
    `export default defineTool(import.meta.url, ({ answer = 'Done.' } = {}) => {
      const memory = memoryTool({ respond: () => answer });
      return {
        ...memory,
        sessions: { find: async (_id, _env, cwd) => cwd && { cwd } },
        async start(launch) {
          const { name, cwd, args, strategy, primer, terminal, signal } = launch;
          const seen = { pid: process.pid, args, strategy: strategy.name, primer, terminal: typeof terminal === 'object' ? 'user' : terminal };
          fs.writeFileSync(cwd + '/' + name + '.json', JSON.stringify(seen));
          if (args.includes('die')) process.kill(process.pid, 'SIGKILL');
          if (args.includes('hang')) await new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
          return memory.start(launch);
        },
      };
    });`,
  );

/** What the tool was given for the agent's latest launch, and the process that it ran in. */
export const launchOf = ({ lab }, name) => JSON.parse(readFileSync(join(lab.cwd, `${name}.json`), 'utf8'));
