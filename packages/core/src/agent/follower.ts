import { LineTail } from '../process/line-tail.ts';
import type { Decode } from './entry.ts';
import type { FollowOptions, Host, RecordFollower } from './host.ts';

/** Reads a tool's record from its start, and then as it grows. */
export function followRecord(
  host: Pick<Host, 'emit' | 'replay'>,
  file: string,
  decode: Decode,
  { since, onRestart }: FollowOptions = {},
): RecordFollower {
  const tail = new LineTail(file);
  let lines = 0;
  /** The lines up to here were read before, or were written before we came. */
  let oldLines = since === undefined ? Infinity : 0;
  let reading = false;

  const onLine = (line: string) => {
    const entries = decode(line);
    const stampedEarlier = since !== undefined && (entries[0]?.at ?? since) < since;
    if (++lines <= oldLines || stampedEarlier) host.replay(...entries);
    else host.emit(...entries);
  };
  const onRewrite = () => {
    oldLines = lines;
    lines = 0;
    onRestart?.();
    host.replay({ type: 'compaction' });
  };
  const read = () => {
    // A listener may ask for a read while it is told of a line.
    if (reading) return;
    reading = true;
    tail.read(onLine, onRewrite);
    oldLines = 0;
    reading = false;
  };
  onRestart?.();
  read();
  return { read, moveTo: (moved) => tail.moveTo(moved) };
}
