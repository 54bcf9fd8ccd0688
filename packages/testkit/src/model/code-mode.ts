import type { ToolCall } from './wire.ts';

/** What a script prints of a command: its output as it is, or the whole result as JSON. */
export type Prints = 'output' | 'result';

/** The tools that a script can call, which `exec` declares in its description. */
export const nestedTools = (description: string): string[] =>
  [...description.matchAll(/^### `(\w+)`/gm)].map(([, name = '']) => name);

/** In Codex's code mode, a model calls a tool by writing a script for `exec`. */
export function asScript({ name, input }: ToolCall, prints: Prints): ToolCall {
  const printed = name === 'exec_command' && prints === 'output' ? 'r.output' : 'r';
  return {
    name: 'exec',
    input: `const r = await tools.${name}(${JSON.stringify(input)});\ntext(${printed});`,
  };
}
