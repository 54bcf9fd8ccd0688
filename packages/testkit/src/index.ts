export { type ConformanceCase, conformance } from './conformance/conformance.ts';
export type { Subject } from './conformance/trial.ts';
export { eventually } from './eventually.ts';
export { FakeClock } from './fake-clock.ts';
export { installClaude } from './lab/claude.ts';
export { installCodex } from './lab/codex.ts';
export { installCopilot } from './lab/copilot.ts';
export { installGemini } from './lab/gemini.ts';
export { fetchGrok, GROK_VERSIONS, type GrokInstall, installGrok } from './lab/grok.ts';
export { createLab, type Lab } from './lab/lab.ts';
export { installOpenCode } from './lab/opencode.ts';
export { type LabProcess, processesOf } from './lab/processes.ts';
export { makeRepository } from './lab/repository.ts';
export {
  type MemoryAgent,
  type MemoryChannel,
  type MemoryEntry,
  type MemoryTool,
  type MemoryToolOptions,
  memoryTool,
} from './memory-tool.ts';
export { MailReader, mailAnswered, mailIn, obedient, type ReceivedMail } from './model/mail.ts';
export { type ModelOptions, type ModelRequest, type Script, ScriptedModel } from './model/scripted-model.ts';
export type { ModelMessage, Reply } from './model/wire.ts';
export { TestTerminal } from './test-terminal.ts';
