import { readFileSync, rmSync } from 'node:fs';
import { logError } from '../log.ts';
import type { ToolLoaders } from '../settings.ts';
import { listMembers } from '../store/members.ts';
import { openStore } from '../store/open.ts';
import { keepPruned } from '../store/prune.ts';
import type { Store } from '../store/store.ts';
import { writeAtomically } from '../util/files.ts';
import { outcomeOf } from './commands.ts';
import type { Order, OrderResult } from './detached-host.ts';
import type { LiveOptions } from './launch-options.ts';
import { LocalHost } from './local-host.ts';
import { Toolbox } from './toolbox.ts';
import { resultFileOf } from './window.ts';

// These describe the new window, not the one that ordered the launch.
const TERMINAL_VARIABLE =
  /^(TERM|COLORTERM|TMUX|WINDOWID|KITTY_|WEZTERM_|GHOSTTY_|ITERM_|VSCODE_|LC_TERMINAL)/;

/** The program of a detached host, which takes orders over IPC, and of a window, which takes one from a file. */
export async function runHostProcess(loaders: ToolLoaders, orderFile: string | undefined): Promise<void> {
  const tools = new Toolbox(loaders);
  const launches: Promise<unknown>[] = [];
  let opened: Promise<{ store: Store; host: LocalHost }> | undefined;

  const open = ({ settings }: Order) => {
    opened ??= openStore(settings).then((store) => {
      keepPruned(store, settings.retentionDays);
      return { store, host: new LocalHost(store, settings) };
    });
    return opened;
  };
  const launch = (order: Order, live: LiveOptions) => {
    const started = open(order).then(async ({ host }) =>
      host.launch(await tools.load(order.tool), order.plan, live),
    );
    launches.push(started.then((agent) => agent.exited, logError(`launching ${order.plan.name}`)));
    return started.then(() => {});
  };
  // A detached host has no terminal on which its crash would show.
  process.on('uncaughtExceptionMonitor', logError('running the host, which now ends'));
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'])
    process.once(signal, async () => {
      process.disconnect?.();
      await (await opened)?.host.close();
    });

  if (orderFile) {
    const order = takeOrder(orderFile);
    const ready = launch(order, { terminal: { input: process.stdin, output: process.stdout } });
    // A login or trust screen is for the person at the window, and the caller need not wait for them.
    const blocked = open(order).then(({ store }) =>
      store.until(() =>
        store.read(
          async (db) => (await listMembers(store.backend, db, order.plan.name))[0]?.status === 'blocked',
        ),
      ),
    );
    writeAtomically(resultFileOf(orderFile), JSON.stringify(await outcomeOf(Promise.race([ready, blocked]))));
  } else {
    process.on('message', async (order: Order) => {
      const result: OrderResult = { name: order.plan.name, outcome: await outcomeOf(launch(order, {})) };
      process.send?.(result, (error: unknown) => error && logError('reporting a launch')(error));
    });
    if (process.connected) await new Promise((resolve) => process.once('disconnect', resolve));
  }
  await Promise.all(launches);
  // Each launch has reported a store that would not open.
  const { store, host } = (await opened?.catch(() => {})) ?? {};
  await host?.close();
  await store?.close();
}

function takeOrder(file: string): Order {
  const order: Order = JSON.parse(readFileSync(file, 'utf8'));
  rmSync(file);
  const kept = Object.entries(order.plan.env).filter(([name]) => !TERMINAL_VARIABLE.test(name));
  const own = Object.entries(process.env).filter(([name]) => TERMINAL_VARIABLE.test(name));
  return { ...order, plan: { ...order.plan, env: Object.fromEntries([...kept, ...own]) } };
}
