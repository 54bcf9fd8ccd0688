export interface AcpAgentOptions {
  /** A program on the PATH, or its path from the agent's folder. No shell reads it. */
  command: string;
  /** What makes it speak the protocol, such as `--acp`. A launch's own `args` follow these. */
  args?: readonly string[];
  /** The id of the login method to use if it wants a login. The default is its only one. */
  authMethod?: string;
}
