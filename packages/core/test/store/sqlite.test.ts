import { statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { loadSqlite } from '@hcom-grok/core';
import { expect, test, vi } from 'vitest';
import { fails, gate, team, texts } from './support.ts';

const syncs = vi.hoisted(() => ({ count: 0, before: async () => {} }));
vi.mock('node:fs', async (original) => {
  const fs = await original();
  const fdatasync = (fd, done) => {
    syncs.count++;
    syncs.before().then(() => fs.fdatasync(fd, done), done);
  };
  return { ...fs, fdatasync };
});

test('a send resolves only after a sync, which concurrent sends share', async () => {
  const r = await team();
  const disk = gate();
  Object.assign(syncs, { count: 0, before: () => disk.opened });
  let resolved = 0;
  const sends = Array.from({ length: 128 }, () => r.lead.send('user', 'hi').then(() => resolved++));
  await expect.poll(() => syncs.count).toBe(1);
  expect(resolved).toBe(0);
  disk.open();
  await Promise.all(sends);
  expect(syncs.count).toBe(1);
});

test('a send whose sync fails is not accepted, and is safe to repeat with its key', async () => {
  const r = await team();
  syncs.before = () => Promise.reject(new Error('ENOSPC: no space left on device'));
  await fails(r.lead.send('lead', 'hi', { key: 'k' }), 'store', /no space left/);
  syncs.before = async () => {};
  await r.lead.send('lead', 'hi', { key: 'k' });
  expect(await texts(r.lead)).toEqual(['hi']);
});

test('a send waits for the lock of another process without blocking this one', async () => {
  const r = await team();
  const other = new (loadSqlite())(r.bus.location);
  other.exec('begin immediate');
  const sending = r.lead.send('lead', 'patient');
  setTimeout(() => other.close(), 30);
  await sending;
  expect(await texts(r.lead)).toEqual(['patient']);
});

test('a suspended owner, as on a sleeping laptop, keeps its name', async () => {
  const r = await team();
  const owner = r.run(`for await (const { text } of (await bus.join('nova')).inbox()) say(text);`);
  await expect.poll(() => r.lead.send('nova', 'awake').catch(() => {})).toBeTruthy();
  await owner.said();
  // The owner prunes in the background. Stopped in the middle of that write, it would keep everyone locked out.
  const lock = new (loadSqlite())(r.bus.location).exec('begin immediate');
  owner.child.kill('SIGSTOP');
  lock.close();
  await fails(r.bus.join('nova'), 'conflict');
  await r.lead.send('nova', 'asleep');
  owner.child.kill('SIGCONT');
  expect(await owner.said()).toBe('asleep');
});

test('the folder is private, and one that cannot hold a store gets one clear line', async () => {
  const r = await team();
  expect(statSync(dirname(r.bus.location)).mode & 0o777).toBe(0o700);
  writeFileSync(join(r.lab.cwd, 'bus.db'), 'not a database, but long enough to be read as one');
  await fails(r.open({ dir: r.lab.cwd }), 'store', /^Cannot use the store at .*not a database.*$/);
  await fails(r.open({ dir: join(r.lab.cwd, 'bus.db', 'below') }), 'store', /^Cannot use the store at .*$/);
});
