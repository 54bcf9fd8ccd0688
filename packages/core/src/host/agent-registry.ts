import { HcomError, messageOf } from '../errors.ts';
import { logError } from '../log.ts';
import { createReaper } from '../process/reaper.ts';
import type { Settings } from '../settings.ts';
import { findMember, type StoredMember } from '../store/find-members.ts';
import { takeName } from '../store/members.ts';
import { UNDELIVERED } from '../store/schema.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import { notRunning, serveCommands } from './commands.ts';
import { type HostContext, HostedAgent } from './hosted-agent.ts';
import type { LiveParts } from './launch-options.ts';
import type { AgentSpec } from './spec.ts';

/** The agents that run in this process. */
export class AgentRegistry {
  readonly agents = new Map<string, HostedAgent>();
  readonly #context: HostContext;
  #stopServing: (() => Promise<void>) | undefined;
  #served: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(store: Store, settings: Settings) {
    this.#context = {
      store,
      settings,
      reaper: createReaper(settings.programs.reaper, () => store.backend.lifeline?.()),
    };
  }

  async launch(spec: AgentSpec, live: LiveParts): Promise<HostedAgent> {
    const { store } = this.#context;
    const { name, tag = null, parent = null, origin } = spec;
    await store.register();
    const previous = await store.write(async (tx) => {
      const previous = await findMember(tx.db, name);
      const session_id = origin.type === 'resume' ? origin.sessionId : undefined;
      await takeName(tx, name, {
        status: 'starting',
        tool: live.tool.name,
        tag,
        parent,
        session_id,
        hops: 0,
      });
      return previous;
    });
    if (this.#closed) throw new HcomError('closed', 'The bus was closed during the launch.');

    const agent = new HostedAgent(this.#context, spec, live);
    this.#track(name, agent);
    try {
      await agent.ready(live.signal);
      return agent;
    } catch (error) {
      await agent.stop();
      await store.write((tx) => restore(tx, name, previous)).catch(logError(`freeing the name ${name}`));
      if (error instanceof HcomError || error === live.signal?.reason) throw error;
      throw new HcomError('launch', `Cannot launch ${name}: ${messageOf(error)}.`, { cause: error });
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.agents.values()].map((agent) => agent.stop()));
    await this.#served;
  }

  #track(name: string, agent: HostedAgent): void {
    this.agents.set(name, agent);
    this.#stopServing ??= serveCommands(this.#context.store, async (command, target) => {
      const hosted = this.agents.get(target);
      if (!hosted && command.type !== 'stop') throw notRunning(target);
      return hosted?.execute(command);
    });
    agent.exited.then(() => {
      if (this.agents.get(name) === agent) this.agents.delete(name);
      if (this.agents.size > 0) return;
      this.#served = Promise.all([this.#served, this.#stopServing?.()]);
      this.#stopServing = undefined;
    });
  }
}

/** A failed launch leaves the name as it found it, unless mail has come for it. */
async function restore({ db }: Transaction, name: string, previous: StoredMember | undefined): Promise<void> {
  if ((await findMember(db, name))?.host !== null) return;
  if (previous)
    await db
      .updateTable('members')
      .set({ ...previous, host: null })
      .where('name', '=', name)
      .execute();
  else if (
    !(await db
      .selectFrom('deliveries')
      .select('token')
      .where('recipient', '=', name)
      .where(UNDELIVERED)
      .executeTakeFirst())
  )
    await db.deleteFrom('members').where('name', '=', name).execute();
}
