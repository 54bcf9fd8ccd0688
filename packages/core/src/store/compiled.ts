import type { Compilable, CompiledQuery } from 'kysely';
import type { Db } from './schema.ts';

/** Stands for the argument at this position while a query is built. */
class Slot {
  constructor(readonly index: number) {}
}

const isLeaf = (value: unknown) => typeof value !== 'object' || value === null || value instanceof Buffer;

/** Appends the argument's values to `values` in order, and returns a key that identifies its shape. */
function flatten(value: unknown, values: unknown[]): string {
  if (value === undefined) return '-';
  if (isLeaf(value)) {
    values.push(value);
    return '?';
  }
  const [first] = Array.isArray(value) ? value : [];
  if (Array.isArray(value) && !isLeaf(first)) {
    for (const row of value) for (const key in row) values.push(row[key]);
    return `[${value.length} ${Object.keys(first)}]`;
  }
  let shape = Array.isArray(value) ? '(' : `(${Object.keys(value as object)}`;
  for (const item of Object.values(value as object)) shape += flatten(item, values);
  return `${shape})`;
}

function withSlots(value: unknown, next: () => Slot): unknown {
  if (isLeaf(value)) return value === undefined ? value : next();
  if (Array.isArray(value)) return value.map((item) => withSlots(item, next));
  return Object.fromEntries(
    Object.entries(value as object).map(([key, item]) => [key, withSlots(item, next)]),
  );
}

/**
 * A query that is compiled once for each dialect and shape of its arguments. Compiling costs more than running,
 * but that shows only where a message or a request is sent or claimed, and in an idle host's poll. Elsewhere, use plain Kysely.
 *
 * `build` gets placeholders, not values, so it may pass its arguments to Kysely but must not inspect them.
 * Lists should come from `chunks`. The rows of one list must have the same keys in the same order, and no
 * undefined values.
 */
export function compiled<Args extends unknown[], Row>(
  build: (db: Db, ...args: Args) => Compilable<Row>,
): (db: Db, ...args: Args) => Promise<Row[]> {
  const queries = new Map<string, CompiledQuery<Row>>();
  return async (db, ...args) => {
    const values: unknown[] = [];
    const shape = db.getExecutor().adapter.constructor.name + args.map((arg) => flatten(arg, values)).join();
    let query = queries.get(shape);
    if (!query) {
      let slots = 0;
      query = build(db, ...(withSlots(args, () => new Slot(slots++)) as Args)).compile();
      queries.set(shape, query);
    }
    const parameters = query.parameters.map((given) => (given instanceof Slot ? values[given.index] : given));
    return (await db.executeQuery<Row>({ ...query, parameters })).rows;
  };
}

/** Splits rows or ids into lists for one statement each. Sizes are powers of two, so few statements are compiled. */
export function* chunks<T>(items: readonly T[], largest = 256): Generator<T[]> {
  for (let start = 0, size = largest; start < items.length; start += size) {
    while (size > items.length - start) size /= 2;
    yield items.slice(start, start + size);
  }
}
