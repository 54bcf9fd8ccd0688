import { reap } from '@hcom-grok/core';

// A host from before an upgrade runs this file too, so its arguments must stay the same.
const [mark = '', targets = '[]'] = process.argv.slice(2);
await reap(mark, JSON.parse(targets));
