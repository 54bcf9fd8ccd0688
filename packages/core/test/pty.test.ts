import { TestTerminal } from 'hcom-grok/testing';
import { expect, onTestFinished, test } from 'vitest';
import { Pty } from '../src/terminal/pty.ts';

/** A program that prints each byte of its input in hex, after writing `first`. */
function host(first, user) {
  const program = `process.stdin.setRawMode(true); process.stdout.write(${JSON.stringify(`${first}ready `)});
    process.stdout.on('resize', () => process.stdout.write(' size=' + process.stdout.columns));
    process.on('SIGCONT', () => process.stdout.write(' continued ' + process.env['BASH_FUNC_odd%%']));
    process.stdin.on('data', (keys) => keys.includes(26) && process.kill(0, 'SIGTSTP'));
    process.stdin.on('data', (keys) => keys.includes('q') ? process.exit(7) : process.stdout.write(keys.toString('hex')));`;
  const keys = [];
  const terminal = new Pty(process.execPath, ['-e', program], {
    cwd: '/',
    env: { 'BASH_FUNC_odd%%': 'kept' },
    user,
    reaper: { watch: () => () => {} },
    onKey: (key) => keys.push(String(key)),
  });
  onTestFinished(() => terminal.stop());
  return { terminal, keys };
}
const hex = (text) => Buffer.from(text).toString('hex');

test('keys, paste, mouse, colours, resize and the exit code pass through', async () => {
  const user = new TestTerminal({ columns: 200 });
  const { terminal } = host('\x1b[38;2;1;2;3m', user);
  await user.shows('ready');
  const input = 'a\x03é\x1b[200~x\ny\x1b[201~\x1b[<0;5;5M';
  user.press(input);
  await user.shows(hex(input));
  expect(user.emulator.xterm.buffer.active.getLine(0).getCell(0).getFgColor()).toBe(0x010203);
  user.resize(150, 30);
  await user.shows('size=150');
  user.press('q');
  expect(await terminal.exited).toEqual({ code: 7 });
});

test.each([
  ['the user’s terminal', true],
  ['a hidden terminal', false],
])('a query is answered once, by %s', async (_, visible) => {
  const user = visible ? new TestTerminal() : undefined;
  const { terminal, keys } = host('\x1b[6n', user);
  const answer = hex('\x1b[1;1R');
  await terminal.until(({ rows }) => rows[0].includes(answer), 30_000);
  terminal.write('!');
  await terminal.until(({ rows }) => rows[0].endsWith('21'), 30_000);
  expect([await terminal.text(), keys]).toEqual([`ready ${answer}21`, []]);
});

test('held keys come after ours, whole and in order', async () => {
  const user = new TestTerminal();
  const { terminal } = host('', user);
  await user.shows('ready');
  const release = terminal.keys.hold();
  for (const key of 'abc') user.press(key);
  terminal.write('!');
  await user.shows('21');
  release();
  await user.shows(hex('c'));
  expect((await user.text()).trim()).toBe(`ready ${hex('!abc')}`);
});

test('what a killed program left on is turned off, keyboard mode first', async () => {
  const user = new TestTerminal();
  let last = '';
  const write = user.output.write.bind(user.output);
  user.output.write = (data) => {
    last = String(data);
    return write(data);
  };
  const { terminal } = host('\x1b[?1049h\x1b[?1003h\x1b[?25l\x1b[>3u', user);
  await user.shows('ready');
  process.kill(terminal.pid, 'SIGKILL');
  await terminal.exited;
  expect(last).toBe('\x1b[<1u\x1b[?25h\x1b[?1003l\x1b[?1049l\x1b[0m');
});

test('a terminal that outlives its programs does not hold on to them', async () => {
  const user = new TestTerminal();
  const listeners = () => [user.input, user.output].flatMap((stream) => stream.listeners('error'));
  await host('', user).terminal.stop();
  const first = listeners();
  await host('', user).terminal.stop();
  expect(listeners()).toEqual(first);
});

test('a program that suspends itself where there is no shell is continued, with its whole environment', async () => {
  const user = new TestTerminal();
  const { terminal } = host('', user);
  await user.shows('ready');
  user.press('\x1a');
  await user.shows('continued kept');
  user.press('q');
  expect(await terminal.exited).toEqual({ code: 7 });
});
