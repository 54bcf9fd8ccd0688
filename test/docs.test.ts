import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as sdk from 'hcom-grok';
import ts from 'typescript';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

interface Page {
  /** From the repository's root. */
  path: string;
  text: string;
}

interface Snippet extends Page {
  /** The line of the page on which the code begins. */
  line: number;
}

const read = (path: string): Page => ({ path, text: readFileSync(join(ROOT, path), 'utf8') });
const filesIn = (folder: string, extension: string) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith(extension))
    .map((name) => join(folder, name));

const pages = ['README.md', 'CHANGELOG.md', ...filesIn('docs', '.md')].map(read);
const sources = ['src', ...readdirSync(join(ROOT, 'packages')).map((name) => `packages/${name}/src`)]
  .filter((folder) => existsSync(join(ROOT, folder)))
  .flatMap((folder) => filesIn(folder, '.ts'))
  .map(read);

const snippetsIn = ({ path, text }: Page): Snippet[] =>
  [...text.matchAll(/^ *```(?:ts|typescript)\n(.*?)^ *```$/gms)].map(({ 1: code = '', index }) => ({
    path,
    text: code,
    line: text.slice(0, index).split('\n').length + 1,
  }));

/** An `@example` is read in an editor, beside its import, so it may use these exports as they are. */
const EXAMPLE_IMPORTS = `import { ${Object.keys(sdk)} } from 'hcom-grok'; import { grok } from 'hcom-grok/grok';`;

const examplesIn = ({ path, text }: Page): Snippet[] =>
  snippetsIn({ path, text: text.replace(/^ *\* ?/gm, '') }).map((example) =>
    /^import /m.test(example.text) ? example : { ...example, text: EXAMPLE_IMPORTS + example.text },
  );

/** A snippet may use these without making them. It must import everything else, as a reader would have to. */
const GIVEN = `
  declare const bus: import('hcom-grok').Bus;
  declare const me: import('hcom-grok').JoinedMember;
  declare const agent: import('hcom-grok').Agent;
  declare const lab: import('hcom-grok/testing').Lab;
`;

/** Compiles each snippet as a module of one program, with the project's own compiler options. */
function typeErrors(snippets: readonly Snippet[]): string[] {
  const { config } = ts.readConfigFile(join(ROOT, 'tsconfig.json'), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, ROOT);
  const files = new Map(snippets.map((snippet, index) => [join(ROOT, `snippet-${index}.ts`), snippet]));
  files.set(join(ROOT, 'given.d.ts'), { path: 'GIVEN', text: GIVEN, line: 1 });

  const host = ts.createCompilerHost(options);
  host.getCurrentDirectory = () => ROOT;
  host.readFile = (name) => files.get(name)?.text ?? ts.sys.readFile(name);
  const moduleDetection = ts.ModuleDetectionKind.Force;
  const program = ts.createProgram([...files.keys()], { ...options, moduleDetection }, host);

  return [...files].flatMap(([name, { path, line }]) => {
    const file = program.getSourceFile(name);
    if (!file) throw new Error(`${path}:${line} was not compiled.`);
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(
      ({ start = 0, messageText }) =>
        `${path}:${line + file.getLineAndCharacterOfPosition(start).line}: ${ts.flattenDiagnosticMessageText(messageText, ' ')}`,
    );
  });
}

const withoutCodeBlocks = (text: string) => text.replace(/^ *```.*?^ *```$/gms, '');

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = ({ text }: Page) =>
  [...withoutCodeBlocks(text).matchAll(/^#+ (.*)$/gm)].map(([, heading = '']) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function brokenLinks(page: Page): string[] {
  const prose = withoutCodeBlocks(page.text).replace(/`[^`\n]*`/g, '');
  return [...prose.matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)].flatMap(([, link = '']) => {
    const [file, anchor] = link.split('#');
    const target = file ? join(dirname(page.path), file) : page.path;
    const resolves =
      existsSync(join(ROOT, target)) &&
      (!anchor || !target.endsWith('.md') || anchorsOf(read(target)).includes(anchor));
    return resolves ? [] : `${page.path}: ${link}`;
  });
}

test('every snippet in the docs and the doc comments compiles', () => {
  const snippets = pages.flatMap(snippetsIn);
  const examples = sources.flatMap(examplesIn);
  expect(snippets).not.toHaveLength(0);
  expect(examples).not.toHaveLength(0);
  // A wrong snippet goes into the same program, to show that errors are found.
  const wrong = snippetsIn({ path: 'wrong.md', text: '# Wrong\n```ts\nawait bus.fly();\n```\n' });
  expect(typeErrors([...snippets, ...examples, ...wrong])).toEqual([
    "wrong.md:3: Property 'fly' does not exist on type 'Bus'.",
  ]);
});

test('every @example has a code block, so that it is compiled', () => {
  const bare = sources.filter(({ text }) => /@example(?!.*\n *\* ```ts\n)/.test(text));
  expect(bare.map(({ path }) => path)).toEqual([]);
});

test('the docs name every export of hcom-grok, types included', () => {
  const { statements } = ts.createSourceFile('index.ts', read('src/index.ts').text, ts.ScriptTarget.Latest);
  const names = statements
    .filter(ts.isExportDeclaration)
    .flatMap(({ exportClause }) =>
      exportClause && ts.isNamedExports(exportClause) ? exportClause.elements : [],
    )
    .map(({ name }) => name.text);
  expect(names).toEqual(expect.arrayContaining(Object.keys(sdk)));
  const manual = pages.filter(({ path }) => path !== 'CHANGELOG.md').map(({ text }) => text);
  const words = new Set(manual.join('\n').match(/\w+/g));
  expect(names.filter((name) => !words.has(name))).toEqual([]);
});

test('every relative link leads to a file, and to a heading if it names one', () => {
  expect(pages.flatMap(brokenLinks)).toEqual([]);
});

test('a missing file and a missing heading are both found', () => {
  const text = '[a](sdk.md#events) [b](nowhere.md) [c](sdk.md#nowhere) [d](https://example.com/)';
  expect(brokenLinks({ path: 'docs/wrong.md', text })).toEqual([
    'docs/wrong.md: nowhere.md',
    'docs/wrong.md: sdk.md#nowhere',
  ]);
});
