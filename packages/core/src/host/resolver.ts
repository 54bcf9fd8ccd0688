import { realpathSync } from 'node:fs';
import { ACK_POLICIES, type AckPolicy } from '../delivery/ack-policy.ts';
import type { DeliveryStrategy } from '../delivery/strategy.ts';
import { HcomError } from '../errors.ts';
import { randomToken } from '../mail/token.ts';
import { explainMissingModule } from '../process/require.ts';
import type { Tool, ToolLoaders } from '../tool.ts';
import { isFile } from '../util/files.ts';
import { referenceOf } from './define-tool.ts';
import { ACK_POLICY, type Kind, loadModule, modulePath, STRATEGY, TOOL } from './load-module.ts';
import { isJson, isModule, type ObjectReference, type Reference } from './reference.ts';

/** An object, and what stands for it in a spec. */
export interface Resolved<Value> {
  value: Value;
  reference: Reference | ObjectReference;
}

type Named = { readonly name: string };
type Given<Value> = Value | Reference | ObjectReference;

/** Turns references into tools, strategies and ack policies, and those objects into references. */
export class Resolver {
  readonly #loaders: ToolLoaders;
  /** The caller's own objects, which only this process can supply to a resume. */
  readonly #objects = new Map<unknown, ObjectReference>();
  /** The latest of the caller's own tools under each name. */
  readonly #ownTools = new Map<string, Tool>();

  constructor(loaders: ToolLoaders) {
    this.#loaders = loaders;
  }

  async tool(given: Given<Tool>): Promise<Resolved<Tool>> {
    if (isObject(given)) {
      const reference = this.#loadable(referenceOf(given));
      if (reference) return { value: given, reference };
      this.#ownTools.set(given.name, given);
      return this.#keep(given);
    }
    if ('use' in given && isModule(given.use)) return fromModule(TOOL, given);
    if ('use' in given && this.isBuiltIn(given.use)) {
      const value = await this.#loaders[given.use]?.(given.options as never).catch((error) =>
        Promise.reject(explainMissingModule(error)),
      );
      if (value) return { value, reference: portable(given) };
    }
    const name = 'use' in given ? given.use : given.object;
    const own = ('id' in given && this.#find<Tool>(given)) || this.#ownTools.get(name);
    if (own) return this.#keep(own);
    if ('id' in given) throw lostObject(TOOL, given);
    throw new HcomError('not-found', `The tool "${name}" is not built in.`, {
      fix: 'Pass it as the `tool` option, or name its module by a path that starts with ./ or /.',
    });
  }

  strategy(given: Given<DeliveryStrategy>, { name, strategies }: Tool): Promise<Resolved<DeliveryStrategy>> {
    return this.#choose(STRATEGY, given, strategies, name);
  }

  ack(given: Given<AckPolicy>): Promise<Resolved<AckPolicy>> {
    const policies = Object.values(ACK_POLICIES).map((policy) => policy());
    return this.#choose(ACK_POLICY, given, policies, 'hcom-grok');
  }

  isBuiltIn(name: string): boolean {
    return Object.hasOwn(this.#loaders, name);
  }

  /** The built-in tools that may know a session which was started without us. Those that need options cannot. */
  async resumable(): Promise<Resolved<Tool>[]> {
    const loaded = await Promise.allSettled(Object.keys(this.#loaders).map((use) => this.tool({ use })));
    return loaded.flatMap((tool) =>
      tool.status === 'fulfilled' && tool.value.value.sessions ? [tool.value] : [],
    );
  }

  async #choose<Value extends Named>(
    kind: Kind<Value>,
    given: Given<Value>,
    builtIn: readonly Value[],
    owner: string,
  ): Promise<Resolved<Value>> {
    if (isObject(given))
      return builtIn.includes(given) ? { value: given, reference: { use: given.name } } : this.#keep(given);
    if ('id' in given) {
      const value = this.#find<Value>(given);
      if (!value) throw lostObject(kind, given);
      return { value, reference: given };
    }
    if (isModule(given.use)) return fromModule(kind, given);
    const value = builtIn.find(({ name }) => name.toLowerCase() === given.use.toLowerCase());
    if (value) return { value, reference: { use: value.name } };
    throw new HcomError('invalid', `${owner} has no ${kind.noun} ${JSON.stringify(given.use)}.`, {
      fix: `Use ${builtIn.map(({ name }) => name).join(', ')}, or a module's path that starts with ./ or /.`,
    });
  }

  /** The reference of a defined tool, if another process could make the same tool from it. */
  #loadable(reference: Reference | undefined): Reference | undefined {
    if (!reference || !isJson(reference.options)) return;
    const { use } = reference;
    // A host that imported the program's main file would run the whole program again.
    if (isModule(use) ? !isMainFile(modulePath(use)) : this.isBuiltIn(use)) return portable(reference);
  }

  #keep<Value extends Named>(value: Value): Resolved<Value> {
    const reference = this.#objects.get(value) ?? { object: value.name, id: randomToken() };
    this.#objects.set(value, reference);
    return { value, reference };
  }

  #find<Value>({ id }: ObjectReference): Value | undefined {
    for (const [value, reference] of this.#objects) if (reference.id === id) return value as Value;
  }
}

function isObject<Value extends Named>(given: Given<Value>): given is Value {
  if (typeof given === 'object' && given !== null) {
    if ('name' in given) return true;
    if (typeof ('use' in given ? given.use : given.object) === 'string') return false;
  }
  throw new HcomError(
    'invalid',
    'A tool, a strategy or an ack policy is an object with `name` or with `use`.',
    {
      fix: "Call its factory, as in grok(), or write { use: './file.js' }.",
    },
  );
}

function portable({ use, options }: Reference): Reference {
  if (!isJson(options))
    throw new HcomError('invalid', `The options for ${use} are not plain JSON, so they cannot be saved.`, {
      fix: 'Move functions and other objects into the module.',
    });
  return { use: isModule(use) ? modulePath(use) : use, options };
}

async function fromModule<Value>(kind: Kind<Value>, given: Reference): Promise<Resolved<Value>> {
  const reference = portable(given);
  return { value: await loadModule(kind, reference), reference };
}

function isMainFile(path: string): boolean {
  const [, main = ''] = process.argv;
  return isFile(main) && isFile(path) && realpathSync(main) === realpathSync(path);
}

const lostObject = ({ noun, option }: Kind<unknown>, { object }: ObjectReference) =>
  new HcomError(
    'not-found',
    `The ${noun} "${object}" is not built in: it was an object in the program that launched the agent.`,
    {
      fix: `Pass it as the \`${option}\` option. Name it as a module, and any process can load it.`,
    },
  );
