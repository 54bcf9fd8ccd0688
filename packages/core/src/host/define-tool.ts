import type { Tool } from '../tool.ts';
import type { Reference } from './reference.ts';

// A registered symbol is the same in the CLI's copy of this file and in the copy that a user's module imports.
const ORIGIN = Symbol.for('hcom-grok.tool');

interface Origin {
  reference: Reference;
  /** The tool's properties as its factory made them. */
  made: object;
}

/**
 * Wraps a tool's factory, so that each tool it makes can run detached or in a window, and be resumed by any
 * process. `use` is the module whose default export is the result. The factory's options must be JSON.
 *
 * @example
 * ```ts
 * const reviewer = defineTool(import.meta.url, () => ({ ...grok(), primer: 'Only review. Never edit.' }));
 * ```
 */
export function defineTool<Options extends [options?: unknown], Made extends Tool>(
  use: string,
  factory: (...options: Options) => Made,
): (...options: Options) => Made {
  return (...options) => {
    const tool = factory(...options);
    const origin: Origin = { reference: { use, options: options[0] }, made: { ...tool } };
    // It is not enumerable, so a spread copy of the tool does not have it.
    Reflect.defineProperty(tool, ORIGIN, { value: origin, configurable: true });
    return tool;
  };
}

/** The reference that would make this tool again. A tool that was copied or changed since has none. */
export function referenceOf(tool: Tool): Reference | undefined {
  const origin: Origin | undefined = Object.getOwnPropertyDescriptor(tool, ORIGIN)?.value;
  if (!origin) return;
  const keys = Object.keys({ ...origin.made, ...tool });
  if (keys.every((key) => Reflect.get(tool, key) === Reflect.get(origin.made, key))) return origin.reference;
}
