export type Env = Readonly<Record<string, string | undefined>>;

export interface PostgresSettings {
  /** It may hold a password, so it is never printed, logged or put in an argument list. */
  url: string;
  /** The same without the password. */
  location: string;
}

/** All that a bus is told from outside. It is JSON, so that a host in another process can be told the same. */
export interface Settings {
  /** The SQLite store's folder. Sandboxed agents write here, so nothing in it is ever executed. */
  stateDir: string;
  /** A PostgreSQL database to use in place of SQLite. */
  postgres: PostgresSettings | undefined;
  /** Saved launch arguments and the command on agents' PATH, out of any sandbox's reach. */
  privateDir: string;
  /** The environment that agents start from, and that says whether this process is inside one. */
  env: Env;
  programs: { cli: string; host: string; reaper: string };
  maxHops: number;
  retentionDays: number;
  autoApprove: boolean;
  notes: string | undefined;
  tag: string | undefined;
  /** Applies to the tools that have a strategy of this name. */
  strategy: string | undefined;
  /** By tool name. Each wins over `strategy`. */
  toolStrategies: Readonly<Record<string, string | undefined>>;
  terminal: string | undefined;
  /** Default arguments, by tool name. */
  toolArgs: Readonly<Record<string, readonly string[]>>;
}
