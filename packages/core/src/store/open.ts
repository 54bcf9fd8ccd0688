import { HcomError } from '../errors.ts';
import { runningHere } from '../host/roster.ts';
import { Log } from '../log.ts';
import { randomToken } from '../mail/token.ts';
import { explainMissingModule } from '../process/require.ts';
import type { Settings } from '../settings.ts';
import type { Backend } from './backend.ts';
import { migrate } from './migrations.ts';
import { openSqlite, sqliteFile } from './sqlite/backend.ts';
import { Store } from './store.ts';
import { storeError } from './store-error.ts';

/** `host` is this process's id on the bus. A launcher chooses it for a host, so that it can send commands there. */
export async function openStore(settings: Settings, host = randomToken()): Promise<Store> {
  const { stateDir, postgres, maxHops } = settings;
  const location = postgres?.location ?? sqliteFile(stateDir);
  let backend: Backend | undefined;
  try {
    backend = postgres
      ? (await import('./postgres/backend.ts')).openPostgres(postgres, host)
      : await openSqlite(stateDir, host);
    await migrate(backend, () => refuseWhileAgentsRun(settings, location));
    return new Store(backend, maxHops, new Log(settings));
  } catch (error) {
    await backend?.close();
    throw storeError(explainMissingModule(error), location);
  }
}

/** A new store would know nothing of the running agents, and every command would say that their names do not exist. */
function refuseWhileAgentsRun(settings: Settings, location: string): void {
  const names = runningHere(settings).map(({ name }) => name);
  if (names.length > 0)
    throw new HcomError(
      'store',
      `The store at ${location} was deleted or emptied under running agents: ${names.join(', ')}.`,
      {
        fix: 'End them with `hcom-grok kill all`. Each can then be resumed by its session id.',
      },
    );
}
