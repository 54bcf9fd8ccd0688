import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Lab } from './lab.ts';
import { fetchPackage } from './npm-tool.ts';

export const CLAUDE_VERSION = '2.1.358';

/** The binary lies in the makers' platform package, which their main one depends on. */
export async function fetchClaude(): Promise<string> {
  const modules = await fetchPackage('@anthropic-ai/claude-code', CLAUDE_VERSION);
  return join(modules, `@anthropic-ai/claude-code-${process.platform}-${process.arch}`, 'claude');
}

/** Puts real Claude Code on the lab's PATH, talking to the lab's model alone, with the project trusted. */
export async function installClaude(lab: Lab): Promise<void> {
  const home = join(lab.home, '.claude');
  const runtime = join(lab.home, 'run');
  await symlink(await fetchClaude(), join(lab.bin, 'claude'));
  for (const folder of [home, runtime]) await mkdir(folder, { recursive: true, mode: 0o700 });
  const state = {
    hasCompletedOnboarding: true,
    hasSeenAutoDefaultNudge: true,
    projects: {
      [lab.cwd]: { hasTrustDialogAccepted: true },
      [lab.otherCwd]: { hasTrustDialogAccepted: true },
    },
  };
  await writeFile(join(home, '.claude.json'), JSON.stringify(state));
  // In the default mode a model judges each command, and the scripted one cannot.
  await writeFile(join(home, 'settings.json'), JSON.stringify({ permissions: { defaultMode: 'default' } }));
  Object.assign(lab.env, {
    CLAUDE_CONFIG_DIR: home,
    CLAUDE_CODE_TMPDIR: lab.env.TMPDIR,
    XDG_RUNTIME_DIR: runtime,
    ANTHROPIC_BASE_URL: lab.model.url,
    ANTHROPIC_AUTH_TOKEN: 'made-up',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
    CLAUDE_CODE_MAX_CONTEXT_TOKENS: String(lab.model.window),
    CLAUDE_CODE_AUTO_COMPACT_WINDOW: String(lab.model.window),
    // It would otherwise retry a failed call for minutes.
    CLAUDE_CODE_MAX_RETRIES: '1',
    DISABLE_UPDATES: '1',
  });
}
