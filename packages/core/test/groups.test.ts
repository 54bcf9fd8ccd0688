import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { processesOf } from 'hcom-grok/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { imitateMacOs } from '../../../test/support/machine.ts';
import { endWithCommands, groupsBelow, newGroupsWith, signalGroup } from '../src/process/groups.ts';

/** An agent with eight commands, each in a group of its own, and a host that it launched. */
async function startAgent(mark) {
  const script = `
    const start = (env) => require('child_process').spawn('sleep', ['60'], { detached: true, stdio: 'ignore', env: { ...process.env, ...env } }).pid;
    console.log(JSON.stringify({ commands: Array.from({ length: 8 }, () => start({ MARK: '${mark}' })), host: start({ HCOM_GROK_APART: '1' }) }))`;
  const agent = spawn(process.execPath, ['-e', script], {
    detached: true,
    env: { PATH: '/usr/bin:/bin', HOME: mark },
  });
  const { commands, host } = JSON.parse(await once(agent.stdout, 'data'));
  onTestFinished(() => {
    for (const group of [agent.pid, host, ...commands]) signalGroup(group, 'SIGKILL');
  });
  return { pid: agent.pid, commands: commands.sort(), host };
}

describe.each(['this system', 'macOS'])('with the process table of %s', (system) => {
  test("an agent's commands are found and ended, and a host that it launched is not", async () => {
    const mark = randomUUID();
    const { pid, commands, host } = await startAgent(mark);
    using _ = system === 'macOS' ? imitateMacOs() : undefined;
    expect((await groupsBelow(pid)).sort()).toEqual(commands);
    expect((await newGroupsWith(`MARK=${mark}`, 50)).sort()).toEqual(commands);
    expect(await newGroupsWith(`MARK=${mark}`, -5)).toEqual([]);
    expect(processesOf({ home: mark }).filter(({ command }) => command === 'sleep 60')).toHaveLength(9);
    await endWithCommands(pid);
    await expect
      .poll(() => [pid, host, ...commands].filter((group) => signalGroup(group, 0)))
      .toEqual([host]);
  });
});

test('no host waits for a child process, since it may be carrying keys', () => {
  const search = "grep -rlE '(spawn|exec|execFile)Sync' src packages/*/src --exclude-dir=lab; [ $? -le 1 ]";
  expect(execFileSync('sh', ['-c', search], { encoding: 'utf8' })).toBe('');
});
