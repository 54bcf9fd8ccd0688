import { relative } from 'node:path';
import { CANNOT_SEND, type Launch } from 'hcom-grok/adapter';
import type { Sandbox } from '../server/protocol.ts';

const holds = (folder: string, path: string) => !/^\.\.(?:\/|$)/.test(relative(folder, path));

/** Why a command in this sandbox cannot send mail, with the fix, or undefined if it can. */
export function whyMute(
  { type, writableRoots, networkAccess }: Sandbox,
  cwd: string,
  { stateDir, server }: Pick<Launch, 'stateDir' | 'server'>,
): string | undefined {
  const mute = (cause: string, flags: string) =>
    `${CANNOT_SEND} from its sandbox, which ${cause}; launch it with \`${flags}\``;
  if (type !== 'readOnly' && type !== 'workspaceWrite') return;
  if (server)
    return networkAccess === true
      ? undefined
      : mute(
          `cannot reach ${server}`,
          '--sandbox workspace-write -c sandbox_workspace_write.network_access=true',
        );
  if (type === 'readOnly') return mute('is read-only', '--sandbox workspace-write');
  if (![cwd, ...writableRoots].some((root) => holds(root, stateDir)))
    return mute('cannot write to the bus', `--add-dir ${stateDir}`);
}
