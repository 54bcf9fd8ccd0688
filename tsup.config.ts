import { defineConfig, type Options } from 'tsup';

type Plugin = NonNullable<Options['esbuildPlugins']>[number];

const shared = { target: 'node20', silent: true, removeNodeProtocol: false } as const;

/** Each of these takes milliseconds to load, so in the CLI's bundle it loads when it is first used. */
const lazyBuiltins: Plugin = {
  name: 'lazy-builtins',
  setup(build) {
    const filter = /^node:(child_process|crypto|net|http|os|zlib|stream|\w+\/promises)$/;
    build.onResolve({ filter }, ({ path, namespace }) =>
      namespace === 'lazy' ? { path, external: true } : { path, namespace: 'lazy' },
    );
    build.onLoad({ filter, namespace: 'lazy' }, async ({ path }) => {
      const names = JSON.stringify(Object.keys(await import(path)).filter((name) => name !== 'default'));
      return {
        contents: `for (const name of ${names}) Object.defineProperty(exports, name, { enumerable: true, get: () => require('${path}')[name] });`,
      };
    });
  },
};

/** Node loads a file that is all ASCII milliseconds faster. esbuild escapes strings, but not regular expressions. */
const asciiOnly: NonNullable<Options['plugins']>[number] = {
  name: 'ascii-only',
  renderChunk: (code) => ({
    code: code.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  }),
};

// One CommonJS file starts several times faster than a graph of modules.
const cli = (name: string, entry: string): Options => ({
  ...shared,
  entry: { [name]: `packages/cli/src/${entry}` },
  format: 'cjs',
  minify: true,
  // tsup's own shim for this breaks on a path that holds # or %.
  define: { 'import.meta.url': '__fileUrl' },
  banner: { js: `'use strict';const __fileUrl = require('node:url').pathToFileURL(__filename).href;` },
  noExternal: ['kysely', 'commander', 'valibot', 'shlex', 'fastest-levenshtein'],
  esbuildPlugins: [lazyBuiltins],
  plugins: [asciiOnly],
});

export default defineConfig([
  {
    ...shared,
    entry: ['src/{index,grok,claude,codex,acp,adapter,testing,host}.ts'],
    format: 'esm',
    dts: true,
  },
  // A killed host's agents run on until this has started, so it shares no chunk with the rest.
  { ...shared, entry: ['src/reaper.ts'], format: 'esm', splitting: false },
  cli('cli', 'start.ts'),
  cli('cli-main', 'main.ts'),
]);
