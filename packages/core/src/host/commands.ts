import type * as v from 'valibot';
import { HcomError } from '../errors.ts';
import { logError } from '../log.ts';
import { FOLLOWERS } from '../store/backend.ts';
import { isRunning, requireMember } from '../store/find-members.ts';
import { queueCommand } from '../store/members.ts';
import type { Db } from '../store/schema.ts';
import type { Store } from '../store/store.ts';
import { topics } from '../store/transaction.ts';
import { coalesce } from '../util/coalesce.ts';
import { parseJson } from '../util/files.ts';
import { Outcome, outcomeOf, unwrap } from './outcome.ts';
import { Command, HostCommand, THE_HOST, unreadableAnswer } from './protocol.ts';

export const notRunning = (name: string): HcomError =>
  new HcomError('stopped', `${name} is not running.`, {
    fix: `Start it again with \`hcom-grok resume ${name}\`.`,
  });

export const PATIENCE_MS = 30_000;

export const silentHost = (name: string): HcomError =>
  new HcomError('timeout', `The host of ${name} did not answer.`, {
    fix: 'Check whether its process is suspended, or cut off from the store.',
  });

const tooNew = (name: string): HcomError =>
  new HcomError('conflict', `The host of ${name} is an older hcom-grok, which does not have this command.`, {
    fix: `Run \`hcom-grok kill ${name}\`, then \`hcom-grok resume ${name}\`.`,
  });

/** The answer to a command, or undefined if there is none yet. */
export async function readOutcome(db: Db, id: number): Promise<Outcome | undefined> {
  const row = await db.selectFrom('commands').select('result').where('id', '=', id).executeTakeFirst();
  if (!row?.result) return;
  const outcome = parseJson(Outcome, row.result);
  if (!outcome) throw unreadableAnswer();
  return outcome;
}

export const forgetCommand = (store: Store, id: number): Promise<void> =>
  store.eventually(({ db }) => db.deleteFrom('commands').where('id', '=', id).execute());

/** Has an agent's host run a command. It goes through the store, so it needs no socket and crosses machines. */
export async function callHost(store: Store, name: string, command: Command): Promise<unknown> {
  const { id, member } = await store.write(async (tx) => {
    const member = await requireMember(tx.db, name);
    if (!member.host || !(await isRunning(tx.backend, tx.db, member))) throw notRunning(name);
    return { member, id: await queueCommand(tx, member.name, member.host, command) };
  });
  let keep = false;
  const answered = () =>
    store.read(async (db): Promise<Outcome | undefined> => {
      const running = await isRunning(store.backend, db, member);
      const outcome = await readOutcome(db, id);
      if (outcome) return outcome;
      if (!running && command.type !== 'stop') throw notRunning(name);
      // A host that is only cut off must still find the command to stop when it returns.
      keep = !running;
      return running ? undefined : {};
    });
  const signal = AbortSignal.timeout(PATIENCE_MS);
  try {
    return unwrap(await store.until(answered, { signal }));
  } catch (error) {
    throw error === signal.reason ? silentHost(name) : error;
  } finally {
    if (!keep) await forgetCommand(store, id);
  }
}

/** Stops taking commands at once, and resolves when those under way have their answers. */
type StopServing = () => Promise<void>;

/** Runs the commands for this process's agents. */
export const serveCommands = (
  store: Store,
  run: (command: Command, name: string) => Promise<unknown>,
): StopServing => serve(store, '<>', Command, run);

/** Runs the commands for this process itself. Only the host program takes those. */
export const serveHostCommands = (
  store: Store,
  run: (command: HostCommand) => Promise<unknown>,
): StopServing => serve(store, '=', HostCommand, run);

function serve<Parsed>(
  store: Store,
  isTheHost: '=' | '<>',
  schema: v.GenericSchema<unknown, Parsed>,
  run: (command: Parsed, name: string) => Promise<unknown>,
): StopServing {
  let stopped = false;
  const answers = new Set<Promise<unknown>>();
  let lastId = 0;
  const answer = async (id: number, name: string, command: Parsed | undefined) => {
    const result = JSON.stringify(
      await outcomeOf(command ? run(command, name) : Promise.reject(tooNew(name))),
    );
    await store.eventually(async (tx) => {
      await tx.db.updateTable('commands').set({ result }).where('id', '=', id).execute();
      tx.notify(FOLLOWERS, topics.log);
    });
  };
  const check = coalesce(async () => {
    const rows = await store.read((db) =>
      db
        .selectFrom('commands')
        .selectAll()
        .where('host', '=', store.backend.ownerId)
        .where('member', isTheHost, THE_HOST)
        .where('id', '>', lastId)
        .where('result', 'is', null)
        .orderBy('id')
        .execute(),
    );
    if (stopped) return;
    for (const row of rows) {
      lastId = row.id;
      const command = parseJson(schema, row.command);
      const answering: Promise<unknown> = answer(row.id, row.member, command).finally(() =>
        answers.delete(answering),
      );
      answers.add(answering);
    }
  });
  const look = () => void check().catch(logError('reading commands'));
  const unwatch = store.watch(topics.commands, look);
  // A command may have come before this process began to watch.
  look();
  return async () => {
    stopped = true;
    unwatch();
    await Promise.all(answers);
  };
}
