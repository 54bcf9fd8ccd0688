export { mergeResumeArgs } from './args/flags.ts';
export { auto, hook, hooks, prompt, retrieval, rewake, socket } from './strategies.ts';
export { type ClaudeOptions, claude } from './tool.ts';
export { parseTranscript, readTranscript } from './transcript.ts';
