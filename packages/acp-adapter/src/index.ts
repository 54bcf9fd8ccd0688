export type { AcpAgentOptions } from './options.ts';
export { acp } from './tool.ts';
