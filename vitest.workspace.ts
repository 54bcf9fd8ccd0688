import type { TestProjectInlineConfiguration } from 'vitest/config';

const everywhere = (suffix: string) => [`packages/*/test/**/*${suffix}`, `test/**/*${suffix}`];
const real = {
  setupFiles: 'test/support/own-expect.ts',
  testTimeout: 90_000,
  hookTimeout: 300_000,
  expect: { poll: { timeout: 30_000, interval: 20 } },
};

/** A test's file name says what it needs: nothing, real Grok, the other real tools, a PostgreSQL server, or the registry. */
export const projects: TestProjectInlineConfiguration[] = [
  {
    extends: true,
    test: {
      name: 'unit',
      include: everywhere('.test.ts'),
      exclude: everywhere('.{grok,tools,postgres,package}.test.ts'),
      ...real,
    },
  },
  {
    extends: true,
    test: {
      name: 'grok',
      include: everywhere('.grok.test.ts'),
      globalSetup: 'test/support/fetch-grok.ts',
      ...real,
    },
  },
  { extends: true, test: { name: 'tools', include: everywhere('.tools.test.ts'), ...real } },
  {
    extends: true,
    test: {
      name: 'package',
      include: everywhere('.package.test.ts'),
      globalSetup: 'test/support/fetch-grok.ts',
      ...real,
      testTimeout: 600_000,
    },
  },
  {
    extends: true,
    test: {
      name: 'postgres',
      // The store's suite runs on both databases.
      include: [...everywhere('.postgres.test.ts'), 'packages/core/test/store/*.test.ts'],
      exclude: ['**/sqlite.test.ts'],
      env: { HCOM_GROK_TEST_POSTGRES: '1' },
      globalSetup: 'test/support/postgres.ts',
      ...real,
    },
  },
];
