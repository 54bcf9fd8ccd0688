import { openBus } from 'hcom-grok';
import { acp } from 'hcom-grok/acp';
import { conformance } from 'hcom-grok/testing';
import { describe, test } from 'vitest';
import { AGENTS } from './agents.ts';

describe.each(AGENTS)('$command', ({ command, args, install }) => {
  const skip = command === 'opencode' ? [] : ['a fork has the history, and its own name and inbox'];
  // Gemini looks for a session only in the folder where it began.
  if (command === 'gemini') skip.push('mail follows a resume in another folder');
  const subject = { openBus, install, tool: () => acp({ command, args }), skip, outage: 401 };
  for (const { name, run, heavy } of conformance(subject)) test(name, run, heavy ? 180_000 : undefined);

  const fetching = conformance({ ...subject, options: { strategy: 'retrieval' } });
  for (const { name, run } of fetching) if (name === 'text stays text') test(`${name}, by retrieval`, run);
});
