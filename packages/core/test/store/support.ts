import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { loadSqlite } from '@hcom-grok/core';
import { openBus } from 'hcom-grok';
import { memoryTool } from 'hcom-grok/testing';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { rig } from '../../../../test/support/rig.ts';

const built = (file) => JSON.stringify(new URL(`../../../../dist/${file}`, import.meta.url).href);

/** A program for another process, which has `bus`, `memoryTool`, and `say` to print a line of JSON. */
export const program = (code) => `
  const { openBus } = await import(${built('index.js')});
  const { memoryTool } = await import(${built('testing.js')});
  const say = (value) => console.log(JSON.stringify(value ?? null));
  const bus = await openBus();
  ${code}`;

export function runProgram(env, code) {
  const child = spawn(process.execPath, ['--input-type=module', '-e', program(code)], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const closed = once(child, 'close');
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const kill = () => {
    child.kill('SIGKILL');
    return closed;
  };
  onTestFinished(kill);
  return { child, closed, kill, said: async () => JSON.parse((await lines.next()).value) };
}

const FAST = { backoffMs: 1, settleMs: 5, startMs: 50, interruptMs: 5 };

/** The rig, on whichever database this project uses, with what the store's tests share. It ends with the test. */
export async function team(options) {
  const r = await rig(options);
  const { env } = r.lab;
  const others = [];
  onTestFinished(async () => {
    await Promise.all(others.map((bus) => bus.close()));
    // Unlike the rig's own end, this does not wait for hosts that a test has killed or cut off.
    await r.bus.close();
    await r.lab.close();
  });
  const open = async (more) => {
    const bus = await openBus({ env, config: options?.config, ...more });
    others.push(bus);
    return bus;
  };
  return {
    ...r,
    /** Another connection, which is to the store what another process would be. */
    open,
    run: (code, more) => runProgram({ ...env, ...more }, code),
    /** An agent in memory. `self` is the member that its own `hcom-grok` would speak as. */
    async agent(name, respond, { bus = r.bus, ...launch } = {}) {
      const tool = memoryTool({ respond: (input, memory) => respond?.(input, agent.self, memory) });
      const handle = await bus.launch(tool, { name, headless: true, limits: FAST, ...launch });
      const memory = tool.agent(name);
      const inside = await open({ env: memory.launch.env });
      const agent = { tool, handle, memory, inside, host: memory.launch.host, self: await inside.self() };
      return agent;
    },
    stopped: (name) => expect.poll(async () => (await r.bus.member(name)).status).toBe('stopped'),
    sql: (text) => (env.HCOM_GROK_URL ? onPostgres(env.HCOM_GROK_URL, text) : onSqlite(r.bus.location, text)),
  };
}

function onSqlite(file, text) {
  const database = new (loadSqlite())(file);
  try {
    const statement = database.prepare(text);
    return statement.reader ? statement.all() : statement.run();
  } finally {
    database.close();
  }
}

async function onPostgres(connectionString, text) {
  const client = new pg.Client({ connectionString, options: '-c search_path=hcom_grok' });
  await client.connect();
  return client
    .query(text)
    .then(({ rows }) => rows)
    .finally(() => client.end());
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Reads and acknowledges all that waits. */
export async function drain(member) {
  const all = [];
  for await (const message of member.inbox({ wait: false })) {
    await message.ack();
    all.push(message);
  }
  return all;
}

export const texts = async (member) => (await drain(member)).map(({ text }) => text);

/** Waits for the next message, and acknowledges it. */
export async function next(member) {
  for await (const message of member.inbox()) {
    await message.ack();
    return message;
  }
}

export const fails = (work, code, message = '') =>
  expect(work).rejects.toMatchObject({ name: 'HcomError', code, message: expect.stringMatching(message) });

export const never = () => new Promise(() => {});

export function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
