import { HcomError, messageOf } from '../errors.ts';
import { requireLazily } from '../process/require.ts';

export function loadPty(): typeof import('node-pty') {
  try {
    return requireLazily('node-pty');
  } catch (cause) {
    if (cause instanceof HcomError) throw cause;
    throw new HcomError('config', `Cannot load the addon node-pty: ${messageOf(cause).split('\n')[0]}.`, {
      fix: 'Install hcom-grok again on this machine. It has binaries for macOS, and for Linux with glibc.',
      cause,
    });
  }
}
