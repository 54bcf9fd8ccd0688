import type { Prints, ToolCall } from './wire.ts';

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
