import type { Reply } from 'hcom-grok/testing';

export const TOOLS = ['grok', 'claude', 'codex'] as const;
export type ToolName = (typeof TOOLS)[number];

export type FaultKind =
  | 'kill host'
  | 'kill agent'
  | 'kill leader'
  | 'kill shared process'
  | 'interrupt'
  | 'draft'
  | 'dialog'
  | 'model failure'
  | 'compaction'
  | 'folder change'
  | 'backlog'
  | 'outage';

/** One host process, and the agents that it runs. */
export interface Role {
  tool: ToolName;
  agents: readonly [string, ...string[]];
  /** Grok's version, if it is not the newest. */
  version?: string;
  args?: readonly string[];
  headless?: boolean;
  /** The host is never killed, and its memory is sampled. */
  steady?: boolean;
  /** The command lines of the processes that may be killed under it. */
  victims: Partial<Record<FaultKind, RegExp>>;
}

const ATTACHED = { 'kill agent': /^\S+ --rules=/, 'kill leader': /^\S+ agent leader / };
const ALONE = { 'kill agent': ATTACHED['kill agent'] };
const SHARED = { 'kill shared process': /^\S+ agent --no-leader stdio/ };
const CLAUDE = { 'kill agent': /^\S*claude / };
const APP_SERVER = /^\S*\/codex .*app-server/;
/** A leader would drop this flag, so `auto` takes the sentinel and the hooks. */
const DENY = ['--deny', 'Bash(curl *)'];
const OLD = '1.0.5';

export const CAST: readonly Role[] = [
  { tool: 'grok', agents: ['attach-steady'], steady: true, victims: ATTACHED },
  { tool: 'grok', agents: ['attach'], victims: ATTACHED },
  { tool: 'grok', agents: ['attach-old'], version: OLD, victims: ATTACHED },
  { tool: 'grok', agents: ['sentinel'], args: DENY, victims: ALONE },
  { tool: 'grok', agents: ['sentinel-old'], version: OLD, args: DENY, victims: ALONE },
  { tool: 'grok', agents: ['headless-steady'], headless: true, steady: true, victims: SHARED },
  { tool: 'grok', agents: ['headless-a', 'headless-b'], headless: true, victims: SHARED },
  { tool: 'grok', agents: ['headless-old'], version: OLD, headless: true, victims: SHARED },
  { tool: 'claude', agents: ['claude'], victims: CLAUDE },
  { tool: 'claude', agents: ['claude-headless'], headless: true, victims: CLAUDE },
  {
    tool: 'codex',
    agents: ['codex'],
    victims: { 'kill agent': /^\S*\/codex .*--remote/, 'kill leader': APP_SERVER },
  },
  { tool: 'codex', agents: ['codex-headless'], headless: true, victims: { 'kill agent': APP_SERVER } },
];

export const faultsOf = ({ steady, headless, victims }: Role): FaultKind[] => [
  ...(steady ? [] : ['kill host' as const]),
  ...(Object.keys(victims) as FaultKind[]),
  ...(headless ? [] : ['draft' as const]),
  'interrupt',
  'dialog',
  'model failure',
  'compaction',
  'folder change',
  'backlog',
  'outage',
];

/** What a person, or a model, needs to know to work a tool. */
export interface Manners {
  interrupt: string;
  /** The key that allows the call once, if the screen shows a permission dialog. */
  allow(screen: string): string | undefined;
  /** Runs the command in a way that needs permission. */
  risky(command: string): Reply;
  /** The calls by which the model moves to a new folder of that name, and back. */
  trip?(name: string): Reply[];
}

export const MANNERS: Record<ToolName, Manners> = {
  grok: {
    interrupt: '\x03',
    allow: (screen) => /(\d) \(.\) Yes, proceed/.exec(screen)?.[1],
    risky: (run) => ({ run }),
  },
  claude: {
    interrupt: '\x1b',
    allow: (screen) => (screen.includes('Do you want to proceed?') ? '1' : undefined),
    risky: (run) => ({ run }),
    trip: (name) => [
      { tool: { name: 'EnterWorktree', input: { name } } },
      { tool: { name: 'ExitWorktree', input: { action: 'keep' } } },
    ],
  },
  codex: {
    interrupt: '\x1b',
    allow: (screen) => (screen.includes('Yes, proceed') ? 'y' : undefined),
    risky: (cmd) => ({
      tool: {
        name: 'exec_command',
        input: { cmd, sandbox_permissions: 'require_escalated', justification: 'To tidy up.' },
      },
    }),
  },
};
