export { mergeResumeArgs } from './args/merge-resume-args.ts';
export { auto, history, holdsMention, prompt, retrieval, whenIdle } from './strategies.ts';
export { type CodexOptions, codex } from './tool.ts';
export { parseTranscript, readTranscript } from './transcript.ts';
