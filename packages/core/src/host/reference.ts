/** Names a tool, a strategy or an ack policy in a way that any process can load. */
export interface Reference {
  /** A built-in name, or a module's path or `file:` URL. A relative path starts with `./` or `../`. */
  use: string;
  /** JSON for the factory, if that is what the name or the module's default export stands for. */
  options?: unknown;
}

/** Stands for an object that no module names, and that only the bus which was given it can find again. */
export interface ObjectReference {
  /** The object's `name`. */
  object: string;
  id: string;
}

export const isModule = (use: string): boolean => /^(\.{0,2}\/|file:)/.test(use);

/** Whether a value comes back from JSON with the same meaning. */
export function isJson(value: unknown, parents: readonly unknown[] = []): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (value === null || typeof value !== 'object')
    return value === null || ['string', 'boolean', 'undefined'].includes(typeof value);
  const plain = Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
  return (
    plain &&
    !parents.includes(value) &&
    Object.values(value).every((item) => isJson(item, [...parents, value]))
  );
}

/**
 * Makes the factory of a built-in strategy or ack policy. It returns one frozen object every time, so a changed
 * copy that has the same name is never taken for it.
 */
export function stock<Value extends object>(value: Value): () => Value {
  Object.freeze(value);
  return () => value;
}
