// A host, as a user of the built package would write one. Its standard streams are the person's terminal.
import { getHeapSpaceStatistics } from 'node:v8';
import { onHandoff, onReceipt, openBus } from 'hcom-grok';
import type { ToolName } from './cast.ts';

export type Order =
  | { type: 'weigh' }
  | {
      type: 'launch' | 'resume';
      name: string;
      tool: ToolName;
      command: string | undefined;
      args: readonly string[] | undefined;
      headless: boolean | undefined;
      cwd: string;
      ack: keyof typeof POLICIES;
    };
export type Answer = { id: number; error?: string; heap?: Record<'objects' | 'young' | 'code', number> };

const POLICIES = { onReceipt, onHandoff };
const TOOLS = {
  grok: async (command?: string) => (await import('hcom-grok/grok')).grok({ command }),
  claude: async () => (await import('hcom-grok/claude')).claude(),
  codex: async () => (await import('hcom-grok/codex')).codex(),
};
const terminal = { input: process.stdin, output: Object.assign(process.stdout, { columns: 120, rows: 40 }) };
const opening = openBus();

async function obey(order: Order): Promise<Omit<Answer, 'id'>> {
  if (order.type === 'weigh') {
    globalThis.gc?.();
    const total = (spaces: RegExp, size: 'space_used_size' | 'physical_space_size') =>
      getHeapSpaceStatistics().reduce(
        (sum, space) => sum + (spaces.test(space.space_name) ? space[size] : 0),
        0,
      );
    return {
      heap: {
        objects: total(/^(old|large|new)/, 'space_used_size'),
        young: total(/^new/, 'physical_space_size'),
        code: total(/^code/, 'physical_space_size'),
      },
    };
  }
  const { name, args, headless, cwd } = order;
  const bus = await opening;
  const options = { cwd, ack: POLICIES[order.ack](), ...(headless ? { headless } : { terminal }) };
  if (order.type === 'resume') await bus.resume(name, options);
  else await bus.launch(await TOOLS[order.tool](order.command), { ...options, name, args });
  return {};
}

process.on('message', async ({ id, ...order }: Order & { id: number }) => {
  const answer = await obey(order).catch((error) => ({ error: String(error) }));
  if (process.connected) process.send?.({ id, ...answer });
});
process.on('disconnect', async () => {
  await (await opening).close();
  process.exit();
});
