export { mergeResumeArgs } from './args/flags.ts';
export { auto, history, holdsMention, prompt, retrieval, whenIdle } from './strategies.ts';
export { type CodexOptions, codex } from './tool.ts';
export { parseTranscript, readTranscript } from './transcript.ts';
