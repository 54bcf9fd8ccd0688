import type { Tool, ToolLoaders } from '@hcom-grok/core';

export interface BuiltInTool {
  /** The product's name. A tool that runs whatever program its options name has none. */
  title?: string;
  /** Another name for its command in the CLI. */
  alias?: string;
  /** The names of its strategies. They are repeated here so that reading the config loads no adapter. */
  strategies: readonly string[];
  /** Imports the adapter, and returns its factory. */
  load(): Promise<(options: never) => Tool>;
}

const TOOLS = {
  grok: {
    title: 'Grok Build',
    alias: 'grok-build',
    strategies: ['auto', 'sentinel', 'attach', 'retrieval', 'full-text'],
    load: async () => (await import('./grok.ts')).grok,
  },
  claude: {
    title: 'Claude Code',
    strategies: ['auto', 'hooks', 'retrieval'],
    load: async () => (await import('./claude.ts')).claude,
  },
  codex: {
    title: 'Codex',
    strategies: ['auto', 'when-idle', 'retrieval'],
    load: async () => (await import('./codex.ts')).codex,
  },
  acp: { strategies: ['auto', 'retrieval'], load: async () => (await import('./acp.ts')).acp },
} satisfies Record<string, BuiltInTool>;

export type ToolName = keyof typeof TOOLS;

/** The tools that `{ use: name }` stands for. One entry gives a tool its config keys, command and status check. */
export const BUILT_IN_TOOLS: Readonly<Record<ToolName, BuiltInTool>> = TOOLS;

/** An object with one property for each tool, whose key is the tool's name and then the suffix. */
export const byTool = <Suffix extends string, Value>(
  suffix: Suffix,
  make: (tool: BuiltInTool, name: ToolName) => Value,
) =>
  Object.fromEntries(
    Object.entries(BUILT_IN_TOOLS).map(([name, tool]) => [name + suffix, make(tool, name as ToolName)]),
  ) as Record<`${ToolName}${Suffix}`, Value>;

export const TOOL_LOADERS: ToolLoaders = byTool(
  '',
  ({ load }) =>
    async (options: never) =>
      (await load())(options),
);

/** The built-in tools that are one known program each, and so need no options. */
export const loadNamedTools = (): Promise<Tool[]> =>
  Promise.all(
    Object.values(BUILT_IN_TOOLS)
      .filter(({ title }) => title)
      .map(async ({ load }) => (await load())(undefined as never)),
  );
