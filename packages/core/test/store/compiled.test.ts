import { expect, test, vi } from 'vitest';
import { chunks, compiled } from '../../src/store/compiled.ts';
import { teamWithStore } from './with-store.ts';

test('a query is built once for each shape of its arguments, and runs with the values of each call', async () => {
  const { store } = await teamWithStore();
  const insert = vi.fn((db, rows) => db.insertInto('members').values(rows));
  const select = vi.fn((db, names, tag) =>
    db
      .selectFrom('members')
      .select('name')
      .where('tag', '=', tag)
      .where('name', 'in', names)
      .where('status', '=', 'stopped')
      .orderBy('name'),
  );
  const [add, find] = [compiled(insert), compiled(select)];
  const row = (name, tag) => ({ name, tag, status: 'stopped' });
  await store.write(async ({ db }) => {
    await add(db, [row('a', 'x'), row('b', 'y')]);
    await add(db, [row('c', 'x'), row('d', null)]);
    await add(db, [
      { status: 'stopped', tag: 'y', name: 'e' },
      { status: 'idle', tag: 'y', name: 'f' },
    ]);
  });
  expect(insert).toHaveBeenCalledTimes(2);

  const found = async (...args) => (await store.read((db) => find(db, ...args))).map(({ name }) => name);
  expect(await found(['a', 'c'], 'x')).toEqual(['a', 'c']);
  expect(await found(['a', 'b'], 'y')).toEqual(['b']);
  expect(select).toHaveBeenCalledTimes(1);
  expect(await found(['b', 'd', 'e', 'f'], 'y')).toEqual(['b', 'e']);
  expect(select).toHaveBeenCalledTimes(2);
});

test('in a patch, null clears a column and undefined leaves it', async () => {
  const { store, sql } = await teamWithStore();
  const update = compiled((db, patch, name) => db.updateTable('members').set(patch).where('name', '=', name));
  const after = async (patch) => {
    await store.write(({ db }) => update(db, patch, 'lead'));
    return (await sql("select tag, cwd from members where name = 'lead'"))[0];
  };
  expect(await after({ tag: 'a', cwd: 'b' })).toEqual({ tag: 'a', cwd: 'b' });
  expect(await after({ tag: undefined, cwd: 'c' })).toEqual({ tag: 'a', cwd: 'c' });
  expect(await after({ tag: null, cwd: undefined })).toEqual({ tag: null, cwd: 'c' });
});

test('chunks keeps every item in order, in lists whose sizes are powers of two', () => {
  const items = [...Array(523).keys()];
  expect([...chunks(items)].map(({ length }) => length)).toEqual([256, 256, 8, 2, 1]);
  expect([...chunks(items)].flat()).toEqual(items);
  expect([...chunks([])]).toEqual([]);
});
