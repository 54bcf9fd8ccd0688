import { randomUUID } from 'node:crypto';
import type { Tool } from '@hcom-grok/core';
import {
  MemoryAgent,
  type MemoryChannel,
  type MemoryEntry,
  type MemoryToolOptions,
  strategyFor,
} from './memory-agent.ts';

export type { MemoryAgent, MemoryChannel, MemoryEntry, MemoryToolOptions };

export interface MemoryTool extends Tool {
  /** The latest agent of that name. */
  agent(name: string): MemoryAgent;
}

/**
 * A tool that lives in memory, for testing strategies, ack policies and orchestrators with no real agent.
 *
 * @example
 * ```ts
 * import { memoryTool } from 'hcom-grok/testing';
 *
 * await bus.launch(memoryTool({ respond: () => 'pong' }), { name: 'luna', headless: true });
 * console.log((await me.ask('luna', 'ping')).text);
 * ```
 */
export function memoryTool(options: MemoryToolOptions = {}): MemoryTool {
  const agents = new Map<string, MemoryAgent>();
  const sessions = new Map<string, { cwd: string; conversation: MemoryEntry[] }>();
  return {
    name: 'memory',
    strategies: [strategyFor(options)],
    async start(launch) {
      const { origin, cwd } = launch;
      const id = origin.type === 'resume' ? origin.sessionId : randomUUID();
      const conversation =
        origin.type === 'new' ? [] : [...(sessions.get(origin.sessionId)?.conversation ?? [])];
      sessions.set(id, { cwd, conversation });
      const agent = new MemoryAgent(launch, id, conversation, options);
      agents.set(launch.name, agent);
      return agent;
    },
    sessions: { find: async (id) => sessions.get(id) },
    agent(name) {
      const agent = agents.get(name);
      if (!agent) throw new Error(`No agent named "${name}" was launched with this tool.`);
      return agent;
    },
  };
}
