import { resolve } from 'node:path';
import {
  type Args,
  flagValue,
  flagValues,
  formatArgs,
  HcomError,
  hasFlag,
  type Launch,
  parseArgs,
} from 'hcom-grok/adapter';
import { FLAGS, TERMINAL_ONLY } from '../args/flags.ts';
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

const NOT_FOR_TUI = ['--add-dir', '--cd', '--image', '--no-daemon'];

export function planArgs(
  launch: Pick<Launch, 'args' | 'cwd' | 'origin' | 'terminal'>,
  realFolder = (path: string) => path,
): ArgsPlan {
  const { origin } = launch;
  const args = parseArgs(FLAGS, launch.args);
  if (!launch.terminal) refuseTerminalOnly(args);
  const cwd = realFolder(resolve(launch.cwd, flagValue(args, '--cd') ?? '.'));
  const images = flagValues(args, '--image').flatMap((list) => list.split(','));
  const imagePaths = images.map((path) => resolve(launch.cwd, path));
  // The TUI refuses to resume with permission flags, so each thread gets them from us.
  const options = args.options.filter(
    (option) => !NOT_FOR_TUI.includes(option.name) && !settingsOf(option).some(([key]) => isPermission(key)),
  );
  const [text] = args.operands;
  return {
    cwd,
    profile: flagValue(args, '--profile'),
    settings: allSettings(args.options),
    addedFolders: flagValues(args, '--add-dir').map((folder) => resolve(cwd, folder)),
    server: hasFlag(args, '--strict-config') ? ['--strict-config'] : [],
    tui: formatArgs(FLAGS, {
      ...args,
      ...(origin.type !== 'new' && {
        subcommand: origin.type,
        operands: [origin.sessionId, ...args.operands],
      }),
      // Without --cd, a TUI on an app-server skips the question of whether to trust the folder.
      options: [
        ...options,
        ...parseArgs(FLAGS, [...imagePaths.map((path) => `--image=${path}`), `--cd=${cwd}`]).options,
      ],
    }),
    prompt: text === undefined && images.length === 0 ? undefined : { text: text ?? '', images: imagePaths },
  };
}

function refuseTerminalOnly({ subcommand, options, operands }: Args): void {
  if (subcommand)
    throw new HcomError('invalid', `A headless Codex takes no "${subcommand}".`, {
      fix: `Use \`hcom-grok ${subcommand} ID\`.`,
    });
  const unusable = options.find(({ flag }) => !flag || TERMINAL_ONLY.includes(flag));
  if (unusable)
    throw new HcomError('invalid', `A headless Codex cannot take ${unusable.name}.`, {
      fix: 'Set it with -c key=value, or run the agent in a terminal.',
    });
  if (operands.length > 1)
    throw new HcomError('invalid', `Codex takes one prompt, and got ${operands.length} words.`, {
      fix: 'Put it in quotes.',
    });
}
