import { describe, test } from 'vitest';
import { casesOf, SUBJECTS } from './subjects.ts';

for (const subject of SUBJECTS.filter(({ usual }) => usual))
  describe.concurrent(`Grok ${subject.name}`, () => {
    for (const { name, run, heavy } of casesOf(subject)) if (!heavy) test(name, run);
  });
