import * as v from 'valibot';
import { type ErrorCode, HcomError, messageOf } from '../errors.ts';
import { logError } from '../log.ts';
import { FOLLOWERS } from '../store/backend.ts';
import { isRunning, queueCommand, requireMember } from '../store/members.ts';
import type { Store } from '../store/store.ts';
import { topics } from '../store/transaction.ts';
import { coalesce } from '../util/coalesce.ts';
import { parseJson } from '../util/files.ts';

const number = v.optional(v.number());
const Command = v.variant('type', [
  v.object({ type: v.picklist(['stop', 'interrupt', 'screen', 'approve', 'deny']) }),
  v.object({ type: v.literal('transcript'), range: v.object({ from: number, to: number, last: number }) }),
]);
export type Command = v.InferOutput<typeof Command>;

/** A result or an error, as it crosses from one process to another. */
export type Outcome = { value?: unknown } | { code: ErrorCode; message: string; fix?: string };

export const outcomeOf = (work: Promise<unknown>): Promise<Outcome> =>
  work.then(
    (value) => ({ value }),
    (error) =>
      error instanceof HcomError
        ? { code: error.code, message: error.problem, fix: error.fix }
        : { code: 'launch', message: messageOf(error) },
  );

export function unwrap(outcome: Outcome): unknown {
  if ('code' in outcome) throw new HcomError(outcome.code, outcome.message, { fix: outcome.fix });
  return outcome.value;
}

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
      const row = await db.selectFrom('commands').select('result').where('id', '=', id).executeTakeFirst();
      if (row?.result) return JSON.parse(row.result);
      if (!running && command.type !== 'stop') throw notRunning(name);
      // A host that is only cut off must still find the order to stop when it returns.
      keep = !running;
      return running ? undefined : {};
    });
  const signal = AbortSignal.timeout(PATIENCE_MS);
  try {
    return unwrap(await store.until(answered, { signal }));
  } catch (error) {
    throw error === signal.reason ? silentHost(name) : error;
  } finally {
    if (!keep) await store.eventually(({ db }) => db.deleteFrom('commands').where('id', '=', id).execute());
  }
}

/** Runs the commands addressed to this process. The result stops that, once those under way have their answers. */
export function serveCommands(
  store: Store,
  run: (name: string, command: Command) => Promise<unknown>,
): () => Promise<void> {
  const answers = new Set<Promise<unknown>>();
  let lastId = 0;
  const answer = async (id: number, name: string, command: Command | undefined) => {
    const result = JSON.stringify(
      await outcomeOf(command ? run(name, command) : Promise.reject(tooNew(name))),
    );
    await store.eventually(async (tx) => {
      await tx.db.updateTable('commands').set({ result }).where('id', '=', id).execute();
      tx.ring(FOLLOWERS, topics.log);
    });
  };
  const check = coalesce(async () => {
    const rows = await store.read((db) =>
      db
        .selectFrom('commands')
        .selectAll()
        .where('host', '=', store.backend.host)
        .where('id', '>', lastId)
        .where('result', 'is', null)
        .orderBy('id')
        .execute(),
    );
    for (const row of rows) {
      lastId = row.id;
      const command = parseJson(Command, row.command);
      const answering: Promise<unknown> = answer(row.id, row.member, command).finally(() =>
        answers.delete(answering),
      );
      answers.add(answering);
    }
  });
  const look = () => void check().catch(logError('reading commands'));
  const unwatch = store.watch(topics.commands, look);
  // A command may have come since the agent's name was taken.
  look();
  return async () => {
    unwatch();
    await Promise.all(answers);
  };
}
