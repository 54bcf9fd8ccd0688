import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { grok } from 'hcom-grok/grok';
import { eventually, processesOf } from 'hcom-grok/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { rig } from '../../../test/support/rig.ts';

// It stalls once the host has heard it: on the handshake, or on the answer to a terminal query.
const STALLS = `#!/bin/sh
[ "$1" = inspect ] && exit 2
[ "$1" = --version ] && exec echo 1.0.41
echo 'Loading the plugins' >&2
if [ -t 0 ]; then stty raw -echo; printf '\\033[6n'; fi
[ "$2" = leader ] || head -c 1 >/dev/null
touch "$HOME/stalled"
exec sleep 600
`;

test.each([
  ['terminal', { terminal: 'hidden', strategy: 'sentinel' }, 60_000, /not ready after a minute: .*session/i],
  ['leader', { terminal: 'hidden' }, 20_000, /leader stalled while starting/],
  ['headless process', { headless: true }, 45_000, /stalled during the handshake/],
])(
  'a %s that stalls times out with its phase and last words, and is ended',
  async (_, options, ms, phase) => {
    await using r = await rig();
    const command = join(r.lab.bin, 'grok');
    writeFileSync(command, STALLS, { mode: 0o755 });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'], shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    const failing = r.launch(grok({ command }), options).catch((error) => error);
    await eventually('it stalls', () => existsSync(join(r.lab.home, 'stalled')));
    await vi.advanceTimersByTimeAsync(ms);
    const failure = await failing;
    expect(failure).toMatchObject({ code: 'timeout', message: expect.stringMatching(phase) });
    expect(failure.message).toContain('Loading the plugins');
    expect(processesOf(r.lab)).toEqual([]);
  },
);
