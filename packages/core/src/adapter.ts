// This is `hcom-grok/adapter`: all that an adapter may import. The built-in adapters use nothing else.

// The Agent Client Protocol.
export { AcpClient, type AcpOptions, describeAcpError, permissionAnswer } from './acp/client.ts';
export { type AcpConnection, connectAcp } from './acp/connection.ts';
// The contract.
export type { Conversation, Turn } from './agent/conversation.ts';
export type * from './agent/entry.ts';
export type * from './agent/host.ts';
export type * from './agent/session.ts';
export { summarizeCall } from './agent/summary.ts';
// Strategies, and the text that they carry.
export { onHandoff, onReceipt } from './delivery/ack-policy.ts';
export {
  type AgentState,
  type ChannelOptions,
  type Channels,
  type DeliveryStrategy,
  firstOf,
  type Letter,
  overChannel,
  pointersBy,
  withRetrieval,
} from './delivery/strategy.ts';
export { HcomError, hasCode, lastWords, messageOf } from './errors.ts';
export { CANNOT_SEND, type TurnOutcome, type Usage } from './events.ts';
// Flags.
export * from './flags/args.ts';
export * from './flags/merge.ts';
export * from './flags/table.ts';
export { defineTool } from './host/define-tool.ts';
// Processes, hooks and permissions.
export { isPreapproved, PREAPPROVED } from './host/preapproved.ts';
export { stock } from './host/reference.ts';
export { SHELL_STARTUP_VARIABLES, withoutShellStartup } from './host/shell-startup.ts';
// Small helpers.
export { logError } from './log.ts';
export { isMail, MAIL_MARK, notice } from './mail/envelope.ts';
export { replacePrimer } from './mail/primer.ts';
export { type Child, findProgram, type ProcessOptions, startChild } from './process/child.ts';
export { CommandGuard } from './process/command-guard.ts';
export { signalGroup } from './process/groups.ts';
export { HOOK_COMMAND, type HookCall, serveHooks } from './process/hook-relay.ts';
// Records and transcripts.
export { LineTail } from './process/line-tail.ts';
export { onLines } from './process/lines.ts';
export { compareVersions, probe, probeVersion } from './process/probe.ts';
export type { Reaper } from './process/reaper.ts';
export { requireLazily } from './process/require.ts';
export { Scratch, tempFolder } from './process/scratch.ts';
export type { Env } from './settings.ts';
export { Pty } from './terminal/pty.ts';
// Terminals.
export type { Cell, Screen } from './terminal/screen.ts';
export type { UserTerminal } from './terminal/user-terminal.ts';
export type { Launch, Tool } from './tool.ts';
export type * from './transcript/exchange.ts';
export { toExchanges } from './transcript/fold.ts';
export { unreadableTranscript } from './transcript/read-transcript.ts';
export * from './transcript/readers.ts';
export { scanFile, scanLines } from './transcript/scan-lines.ts';
export { selectRange } from './transcript/select-range.ts';
export { type LineSource, visitLines } from './transcript/visit-lines.ts';
export { coalesce, soon } from './util/coalesce.ts';
export { isFile, parseJson, readText, writeAtomically } from './util/files.ts';
export { abortable, type Deferred, deferred, Pulse, within } from './util/waiting.ts';
