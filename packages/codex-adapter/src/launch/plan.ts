import { resolve } from 'node:path';
import { HcomError, type Launch } from '@hcom-grok/core';
import { FLAGS } from '../args/flags.ts';
import { overlay } from '../args/merge-resume-args.ts';
import { type Args, formatArgs, parseArgs, valuesOf } from '../args/parse-args.ts';
import { allSettings, isPermission, type Setting, settingsOf } from '../args/settings-of.ts';

/** The user's command line, shared out between the app-server, its threads and the TUI. */
export interface ArgsPlan {
  cwd: string;
  profile: string | undefined;
  settings: Setting[];
  addedFolders: string[];
  /** The server's flags, settings aside. */
  server: string[];
  tui: string[];
  /** A headless agent's first turn. */
  prompt: { text: string; images: string[] } | undefined;
}

const NOT_FOR_TUI = ['add-dir', 'cd', 'no-daemon'];

export function planArgs(
  launch: Pick<Launch, 'args' | 'defaultArgs' | 'cwd' | 'origin' | 'terminal'>,
  realFolder = (path: string) => path,
): ArgsPlan {
  const { origin } = launch;
  const args = overlay(parseArgs(launch.defaultArgs), parseArgs(launch.args));
  if (!launch.terminal) refuseTerminalOnly(args);
  const cwd = realFolder(resolve(launch.cwd, valuesOf(args, 'cd').at(-1) ?? '.'));
  const images = valuesOf(args, 'image').flatMap((list) => list.split(','));
  const imagePaths = images.map((path) => resolve(launch.cwd, path));
  // The TUI refuses to resume with permission flags, so each thread gets them from us.
  const options = args.options.filter(
    (option) =>
      ![...NOT_FOR_TUI, 'image'].includes(option.name) &&
      !settingsOf(option).some(([key]) => isPermission(key)),
  );
  const [text] = args.operands;
  return {
    cwd,
    profile: valuesOf(args, 'profile').at(-1),
    settings: allSettings(args.options),
    addedFolders: valuesOf(args, 'add-dir').map((folder) => resolve(cwd, folder)),
    server: args.options.some(({ name }) => name === 'strict-config') ? ['--strict-config'] : [],
    tui: formatArgs({
      ...args,
      ...(origin.type !== 'new' && { command: origin.type, operands: [origin.sessionId, ...args.operands] }),
      // Without --cd, a TUI on an app-server skips the question of whether to trust the folder.
      options: [
        ...options,
        ...imagePaths.map((value) => ({ name: 'image', value })),
        { name: 'cd', value: cwd },
      ],
    }),
    prompt: text === undefined && images.length === 0 ? undefined : { text: text ?? '', images: imagePaths },
  };
}

function refuseTerminalOnly({ command, options, unknown, operands }: Args): void {
  if (command)
    throw new HcomError('invalid', `A headless Codex takes no "${command}".`, {
      fix: `Use \`hcom-grok ${command} ID\`.`,
    });
  const known = options.find(({ name }) => FLAGS[name]?.terminalOnly);
  const flag = known ? `--${known.name}` : unknown[0]?.[0];
  if (flag)
    throw new HcomError('invalid', `A headless Codex cannot take ${flag}.`, {
      fix: 'Set it with -c key=value, or run the agent in a terminal.',
    });
  if (operands.length > 1)
    throw new HcomError('invalid', `Codex takes one prompt, and got ${operands.length} words.`, {
      fix: 'Put it in quotes.',
    });
}
