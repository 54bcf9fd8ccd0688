import { runHostProcess } from '@hcom-grok/core';
import { TOOL_LOADERS } from './tools.ts';

await runHostProcess(TOOL_LOADERS, process.argv[2]);
process.exit();
