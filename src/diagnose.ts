import { accessSync, constants, existsSync, statfsSync } from 'node:fs';
import {
  compareVersions,
  type Env,
  HcomError,
  loadPty,
  loadSqlite,
  logFiles,
  logFolder,
  messageOf,
  probeVersion,
  type Tool,
} from '@hcom-grok/core';
import { loadConfig } from './config.ts';
import { type BusOptions, openBus, settingsFor } from './open-bus.ts';
import { loadNamedTools, type ToolName } from './tools.ts';

export interface Check {
  name: ToolName | 'hooks' | 'config' | 'store' | 'native modules' | 'log';
  /** Only `fail` keeps agents from talking. */
  state: 'ok' | 'warn' | 'fail';
  detail: string;
  /** What to do about a state other than `ok`. */
  fix?: string;
}

type Finding = Omit<Check, 'name'>;

const LEAST_FREE_BYTES = 4 * 1024 * 1024;

/** Checks the install, and each tool that is on the PATH. It never throws, and changes nothing but to create the store. */
export async function diagnose(options: BusOptions = {}): Promise<Check[]> {
  const { env = process.env } = options;
  const config = await attempt('config', 'Correct or remove that setting.', () => checkConfig(env));
  const unchecked: Finding = { state: 'warn', detail: 'not checked', fix: 'Correct the config first.' };
  const ifConfigured = (check: (options: BusOptions) => Finding | Promise<Finding>) => () =>
    config.state === 'fail' ? unchecked : check(options);
  const tools = await toolsToCheck(env);
  return Promise.all([
    ...tools.map((tool) =>
      attempt(tool.name as Check['name'], `Install ${tool.name} again.`, () => checkTool(tool, env)),
    ),
    ...(tools.some(({ name }) => name === 'grok')
      ? [attempt('hooks', 'Make the hooks folder readable.', () => checkHooks(env))]
      : []),
    config,
    attempt('store', 'Make it writable, or set HCOM_GROK_DIR to another folder.', ifConfigured(checkStore)),
    attempt('native modules', 'Install hcom-grok again.', checkNativeModules),
    attempt('log', 'Make that folder readable.', ifConfigured(checkLog)),
  ]);
}

async function attempt(
  name: Check['name'],
  fix: string,
  check: () => Finding | Promise<Finding>,
): Promise<Check> {
  try {
    return { name, ...(await check()) };
  } catch (error) {
    const own = error instanceof HcomError ? error : undefined;
    const detail = (own?.problem ?? messageOf(error)).replace(/\.?(\n.*)?$/s, '');
    return { name, state: 'fail', detail, fix: own?.fix ?? fix };
  }
}

/** The tools that are installed. If there is none, Grok is checked, so that the result says how to get it. */
async function toolsToCheck(env: Env): Promise<Tool[]> {
  const tools = await loadNamedTools();
  const installed = tools.filter((tool) => {
    try {
      return tool.locate?.(env);
    } catch {
      return false;
    }
  });
  return installed.length > 0 ? installed : tools.slice(0, 1);
}

async function checkTool({ name, locate, tested }: Tool, env: Env): Promise<Finding> {
  const path = locate?.(env) ?? name;
  const version = await probeVersion(path, { env });
  if (!version) throw new Error(`${path} printed no version`);
  const detail = `${version} at ${path}`;
  if (tested && compareVersions(version, tested.oldest) < 0)
    return {
      // An earlier major version is another program.
      state: Number.parseInt(version, 10) < Number.parseInt(tested.oldest, 10) ? 'fail' : 'warn',
      detail: `${detail} is older than the first one tested, ${tested.oldest}`,
      fix: `Run \`${name} update\`.`,
    };
  if (tested && compareVersions(version, tested.newest) > 0)
    return {
      state: 'warn',
      detail: `${detail} is newer than the last one tested, ${tested.newest}`,
      fix: 'If mail does not arrive, see `hcom-grok trace ID` and update hcom-grok.',
    };
  return { state: 'ok', detail };
}

function checkLog(options: BusOptions): Finding {
  const folder = logFolder(settingsFor(options));
  const [newest] = existsSync(folder) ? logFiles(folder) : [];
  return { state: 'ok', detail: newest ? `${newest} is the newest in its folder` : `none yet in ${folder}` };
}

async function checkHooks(env: Env): Promise<Finding> {
  const { grokHome, hookStatus } = await import('./grok.ts');
  const { path, state } = hookStatus({ GROK_HOME: await grokHome(env) });
  if (state === 'current') return { state: 'ok', detail: path };
  if (state === 'foreign')
    return {
      state: 'fail',
      detail: `${path} holds hooks that are not hcom-grok's`,
      fix: 'Rename it: Grok loads any name in that folder.',
    };
  return {
    state: 'warn',
    detail: `${path} is ${state}`,
    fix: 'Run `hcom-grok hooks add`, as any launch does.',
  };
}

function checkConfig(env: Env): Finding {
  const { path } = loadConfig(env);
  return { state: 'ok', detail: existsSync(path) ? path : `no file at ${path}` };
}

async function checkStore(options: BusOptions): Promise<Finding> {
  const bus = await openBus(options);
  try {
    const { location } = bus;
    if (existsSync(location)) {
      accessSync(location, constants.W_OK);
      const { bavail, bsize } = statfsSync(location);
      if (bavail * bsize < LEAST_FREE_BYTES)
        return {
          state: 'fail',
          detail: `the disk of ${location} is nearly full`,
          fix: 'Free some room on it.',
        };
    }
    const members = await bus.members({ all: true });
    const running = members.filter(({ status }) => status !== 'stopped').length;
    const waiting = members.reduce((sum, { pending }) => sum + pending, 0);
    const detail = `${location} (${running} running, ${waiting} undelivered)`;
    const stuck = members.find(({ parked }) => parked > 0);
    if (!stuck) return { state: 'ok', detail };
    return {
      state: 'warn',
      detail: `${detail}, with parked mail`,
      fix: `See why in \`hcom-grok list --all\`, then run \`hcom-grok retry ${stuck.name}\`.`,
    };
  } finally {
    await bus.close();
  }
}

async function checkNativeModules(): Promise<Finding> {
  loadSqlite();
  await new Promise((ended) => loadPty().spawn('/bin/sh', ['-c', ':'], {}).onExit(ended));
  return { state: 'ok', detail: `better-sqlite3 and node-pty work on Node ${process.versions.node}` };
}
