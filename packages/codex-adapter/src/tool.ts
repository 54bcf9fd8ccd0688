import { defineTool, HcomError, type Tool } from 'hcom-grok/adapter';
import * as v from 'valibot';
import { FLAGS } from './args/flags.ts';
import { codexHome, findCodex } from './home.ts';
import { findSession } from './records/rollouts.ts';
import { start } from './session/start.ts';
import { auto, retrieval, whenIdle } from './strategies.ts';
import { readTranscript } from './transcript.ts';

export interface CodexOptions {
  /** The program, by name or path. The default is `codex`. */
  command?: string;
}

const Options = v.strictObject({ command: v.optional(v.pipe(v.string(), v.nonEmpty()), 'codex') });

/** Codex, on an app-server of its own: in its real TUI, or headless. */
export const codex = defineTool('codex', (options: CodexOptions = {}): Tool => {
  const parsed = v.safeParse(Options, options);
  if (!parsed.success)
    throw new HcomError('invalid', 'codex() takes only `command`, the name or path of the program.', {
      fix: 'Correct the call.',
    });
  const { command } = parsed.output;
  return {
    name: 'codex',
    flags: FLAGS,
    strategies: [auto(), whenIdle(), retrieval()],
    locate: (env) => findCodex(command, env),
    tested: { oldest: '0.177.4', newest: '0.177.4' },
    start: (launch) => start(command, launch),
    sessions: {
      async find(id, env, lastCwd) {
        const found = await findSession(await codexHome(command, env, lastCwd), id);
        // A rollout's header names the folder that it began in.
        return found && { ...found, cwd: lastCwd ?? found.cwd };
      },
    },
    readTranscript,
  };
});
