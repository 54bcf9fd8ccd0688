import { expect, test } from 'vitest';
import { startServer } from '../../../test/support/postgres.ts';
import { json, rig } from './support.ts';

test('the commands that start from the compile cache reach PostgreSQL, and none prints its password', async () => {
  await using r = await rig();
  const server = await startServer();
  const cli = (line) => r.cli(line.split(' '), { env: { HCOM_GROK_URL: server.url } });
  try {
    for (const id of [1, 2]) expect(await json(cli('send @user --json -- hi'))).toMatchObject({ id });
    expect(await json(cli('read 2 --json'))).toMatchObject({ text: 'hi' });
    expect(await json(cli('list --all --json'))).toMatchObject([{ name: 'user', pending: 2 }]);
    for (const { stdout } of [await cli('status'), await cli('config')]) {
      expect(stdout).toContain(new URL(server.url).host);
      expect(stdout).not.toContain(server.password);
    }
  } finally {
    await server.close();
  }
});
