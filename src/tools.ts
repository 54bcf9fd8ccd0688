import type { Tool, ToolLoaders } from '@hcom-grok/core';

/** The tools that can be resumed by name, and launched in another process. */
export const BUILT_IN_TOOLS: ToolLoaders = {
  grok: async (options) => (await import('./grok.ts')).grok(options),
  claude: async (options) => (await import('./claude.ts')).claude(options),
  codex: async (options) => (await import('./codex.ts')).codex(options),
  acp: async (options) => (await import('./acp.ts')).acp(options),
};

/** The built-in tools that are one known program each, and so need no options. */
export const loadNamedTools = async (): Promise<Tool[]> => [
  (await import('./grok.ts')).grok(),
  (await import('./claude.ts')).claude(),
  (await import('./codex.ts')).codex(),
];
