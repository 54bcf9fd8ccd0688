import { describe, test } from 'vitest';
import { casesOf, SUBJECTS } from './subjects.ts';

for (const subject of SUBJECTS.filter(({ usual, heavy }) => heavy || !usual))
  describe.concurrent(`Grok ${subject.name}`, () => {
    for (const { name, run, heavy } of casesOf(subject))
      if (heavy ? subject.heavy : !subject.usual) test(name, run, heavy ? 180_000 : undefined);
  });
