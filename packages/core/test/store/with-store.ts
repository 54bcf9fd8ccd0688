import { readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { settingsFor } from '../../../../src/open-bus.ts';
import { logFiles, logFolder } from '../../src/log.ts';
import { openStore } from '../../src/store/open.ts';
import { team } from './support.ts';

/** A team, with a `Store` of its own on the same database, and the text of the bus's logs. */
export async function teamWithStore() {
  const r = await team();
  const settings = settingsFor({ env: r.lab.env });
  const store = await openStore(settings);
  onTestFinished(() => store.close());
  const logged = () =>
    logFiles(logFolder(settings))
      .map((file) => readFileSync(file, 'utf8'))
      .join('');
  return { ...r, store, logged };
}
