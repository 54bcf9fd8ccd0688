import { HcomError } from '../errors.ts';
import { explainMissingModule } from '../process/require.ts';
import type { ToolLoaders } from '../settings.ts';
import type { Tool } from '../tool.ts';

export interface ToolSpec {
  name: string;
  options?: unknown;
}

/** Finds a tool again by name: a built-in one, or one of the caller's that this bus has launched. */
export class Toolbox {
  readonly #loaders: ToolLoaders;
  readonly #seen = new Map<string, Tool>();

  constructor(loaders: ToolLoaders) {
    this.#loaders = loaders;
  }

  remember(tool: Tool): void {
    this.#seen.set(tool.name, tool);
  }

  isBuiltIn(name: string): boolean {
    return Object.hasOwn(this.#loaders, name);
  }

  async load({ name, options }: ToolSpec): Promise<Tool> {
    const tool = this.isBuiltIn(name)
      ? await this.#loaders[name]?.(options as never).catch((error) =>
          Promise.reject(explainMissingModule(error)),
        )
      : this.#seen.get(name);
    if (!tool)
      throw new HcomError('not-found', `The tool "${name}" is not built in.`, {
        fix: 'Pass it as the `tool` option.',
      });
    return tool;
  }

  /** The tools that may know a session that was started without us. Those that need options cannot. */
  async resumable(): Promise<Tool[]> {
    const loaded = await Promise.allSettled(Object.keys(this.#loaders).map((name) => this.load({ name })));
    return loaded.flatMap((tool) => (tool.status === 'fulfilled' && tool.value.sessions ? [tool.value] : []));
  }
}
