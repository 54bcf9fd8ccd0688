import type { Terminal } from '@xterm/headless';

const CURSOR_VISIBLE = 25;
const AUTO_WRAP = 7;
const ON_BY_DEFAULT = [CURSOR_VISIBLE, AUTO_WRAP];

/**
 * Tracks the terminal modes that a program changes. The result gives the bytes that reset those which the
 * program has not reset itself.
 */
export function trackModes({ parser }: Terminal): () => string {
  const undo = new Map<string, string>();
  const set = (key: string, bytes: string | false) => {
    if (bytes) undo.set(key, bytes);
    else undo.delete(key);
    // Tells xterm to handle the sequence too.
    return false;
  };
  for (const final of ['h', 'l']) {
    parser.registerCsiHandler({ prefix: '?', final }, (modes) => {
      for (const mode of modes.flat()) {
        const normal = ON_BY_DEFAULT.includes(mode) ? 'h' : 'l';
        set(`mode ${mode}`, final !== normal && `\x1b[?${mode}${normal}`);
      }
      return false;
    });
  }
  let keyboardModes = 0;
  const stackKeyboard = (change: number) => {
    keyboardModes = Math.max(0, keyboardModes + change);
    return set('keyboard', keyboardModes > 0 && `\x1b[<${keyboardModes}u`);
  };
  parser.registerCsiHandler({ prefix: '>', final: 'u' }, () => stackKeyboard(1));
  parser.registerCsiHandler({ prefix: '<', final: 'u' }, ([count]) => stackKeyboard(-(Number(count) || 1)));
  parser.registerCsiHandler({ prefix: '>', final: 'm' }, ([, level]) =>
    set('other keys', Boolean(level) && '\x1b[>4m'),
  );
  parser.registerCsiHandler({ intermediates: ' ', final: 'q' }, ([shape]) =>
    set('cursor shape', Boolean(shape) && '\x1b[0 q'),
  );
  parser.registerOscHandler(12, (colour) => colour !== '?' && set('cursor colour', '\x1b]112\x07'));
  parser.registerOscHandler(112, () => set('cursor colour', false));

  // In reverse, because the keyboard mode belongs to the screen that was in use when it was set.
  return () => (undo.size > 0 ? `${[...undo.values()].reverse().join('')}\x1b[0m` : '');
}
