import { spawnSync } from 'node:child_process';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { TestTerminal } from 'hcom-grok/testing';
import { spawn } from 'node-pty';

export function put(path, text, mode) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode });
  return path;
}

/** The path of a program on this machine, or undefined. */
export const which = (name) =>
  spawnSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).stdout.trim() || undefined;

/** Puts a script in front of one of the lab's tools. It sets these variables, and does not `exec`. */
export function wrap(lab, tool, variables) {
  const inner = join(lab.bin, `inner-${tool}`);
  renameSync(join(lab.bin, tool), inner);
  const exports = Object.entries(variables).map(([name, value]) => `export ${name}='${value}'\n`);
  put(join(lab.bin, tool), `#!/bin/sh\n${exports.join('')}'${inner}' "$@"\nexit $?\n`, 0o755);
}

/** Has a wrapper choose the tool's home, which the launch's own environment then does not name. */
export function hideHome(lab, tool, variable) {
  const home = join(lab.home, 'elsewhere');
  renameSync(lab.env[variable], home);
  delete lab.env[variable];
  wrap(lab, tool, { [variable]: home });
}

/** Start-up files that set PATH outright, with another `hcom-grok` first on it. */
export function spoilShells(lab) {
  const other = dirname(
    put(join(lab.home, 'other/hcom-grok'), '#!/bin/sh\necho the wrong one; exit 1\n', 0o755),
  );
  for (const file of ['.bashrc', '.bash_profile', '.zshenv', '.zprofile', '.zshrc'])
    put(join(lab.home, file), `export PATH=${other}:/usr/bin:/bin\n`);
  put(join(lab.home, '.config/fish/config.fish'), `set -gx PATH ${other} /usr/bin /bin\n`);
}

/** A person's interactive shell, with job control. */
export function openShell({ cwd, env }, shell = ['bash', '--norc']) {
  const terminal = new TestTerminal();
  const pty = spawn(shell[0], shell.slice(1), { cwd, env: { ...env, PS1: 'shell> ' }, cols: 120, rows: 40 });
  pty.onData((data) => terminal.output.write(data));
  terminal.input.on('data', (keys) => pty.write(keys));
  const exited = new Promise((resolve) => pty.onExit(resolve));
  return {
    terminal,
    async run(line) {
      await terminal.shows(({ rows, cursor }) => rows[cursor.row].trimEnd() === 'shell>');
      terminal.press(`${line}\r`);
    },
    async [Symbol.asyncDispose]() {
      pty.kill('SIGHUP');
      await exited;
    },
  };
}

/** Makes this process take itself for macOS until the result is disposed of. Load any native addon first. */
export function imitateMacOs() {
  const real = Object.getOwnPropertyDescriptor(process, 'platform');
  Object.defineProperty(process, 'platform', { value: 'darwin' });
  return { [Symbol.dispose]: () => Object.defineProperty(process, 'platform', real) };
}
