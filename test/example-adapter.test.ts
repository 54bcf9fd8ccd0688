import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

test('the example adapter has under 500 lines', () => {
  const files = readdirSync('examples/adapter', { recursive: true }).filter((name) => name.endsWith('.ts'));
  const source = files.map((name) => readFileSync(join('examples/adapter', name), 'utf8')).join('');
  expect(files).toContain('tool.ts');
  expect(source.trimEnd().split('\n').length).toBeLessThan(500);
});
