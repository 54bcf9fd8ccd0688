import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import type { Lab } from './lab.ts';

export interface LabProcess {
  pid: number;
  command: string;
}

/** The living processes that were started in this lab, known by its HOME. */
export function processesOf({ home }: Pick<Lab, 'home'>): LabProcess[] {
  return (process.platform === 'linux' ? fromProc : fromPs)(`HOME=${home}`);
}

function fromProc(variable: string): LabProcess[] {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      if (
        !/^\d+$/.test(pid) ||
        !readFileSync(`/proc/${pid}/environ`, 'latin1').split('\0').includes(variable)
      )
        return [];
      return {
        pid: Number(pid),
        command: readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim(),
      };
    } catch {
      return [];
    }
  });
}

function fromPs(variable: string): LabProcess[] {
  const list = (options: string) =>
    execFileSync('/bin/ps', [options, '-o', 'pid=', '-o', 'command='], {
      encoding: 'utf8',
      maxBuffer: Infinity,
    })
      .split('\n')
      .map((row) => ({ pid: Number.parseInt(row, 10), command: row.replace(/^\s*\d+ /, '') }));
  // With `e`, the environment follows each command.
  const ours = list('axeww').flatMap(({ pid, command }) =>
    command.split(' ').includes(variable) ? pid : [],
  );
  return list('axww').filter(({ pid }) => ours.includes(pid));
}
