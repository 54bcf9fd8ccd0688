#!/usr/bin/env node
import { join } from 'node:path';

// This is dist/cli.cjs. It is apart from the bundle because Node caches only what it loads after this call.
// The cache is code, so it stays beside the bundle. In the temp folder, which is Node's default, a sandboxed
// agent could replace it and so run anything through a pre-approved command.
const { enableCompileCache }: { enableCompileCache?(folder: string): unknown } = require('node:module');
enableCompileCache?.(join(__dirname, 'compile-cache'));

require(join(__dirname, 'cli-main.cjs'));
