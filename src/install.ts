import { fileURLToPath } from 'node:url';
import { HcomError, isFile, type Settings } from '@hcom-grok/core';

/** The package's own programs, which hosts and agents run. It throws if this install could not run them. */
export function findPrograms(): Settings['programs'] {
  if (process.platform === 'win32')
    throw new HcomError(
      'config',
      'hcom-grok needs named pipes and process groups, which Windows does not have.',
      {
        fix: 'Install it in WSL, with the agents that it is to run.',
      },
    );
  // This file is one folder below the package's root both as source and when built. A CommonJS bundle has no URL.
  const path = (file: string) =>
    import.meta.url ? fileURLToPath(new URL(`../dist/${file}`, import.meta.url)) : '';
  const programs = { cli: path('cli.cjs'), host: path('host.js'), reaper: path('reaper.js') };
  if (Object.values(programs).every(isFile)) return programs;
  throw new HcomError(
    'config',
    'hcom-grok cannot find its own programs: it was bundled into another file, or moved.',
    {
      fix: 'Keep it out of the bundle (with esbuild, --external:hcom-grok), or install it again.',
    },
  );
}
