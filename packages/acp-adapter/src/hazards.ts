import type { AgentState } from 'hcom-grok/adapter';

const MENTION = /@(?:"([^"\n]+)"|((?:\\ |[^\s"])+))/g;
const IMAGE = /\[Image #|;base64,/i;

/** Whether the text holds what some agents rewrite or attach in a prompt: an image, or the `@path` of a file. */
export function promptMightAlter(text: string, { fileExists }: Pick<AgentState, 'fileExists'>): boolean {
  if (IMAGE.test(text)) return true;
  return [...text.matchAll(MENTION)].some(([, quoted, bare = '']) => {
    const path = quoted ?? bare.replaceAll('\\ ', ' ');
    const trimmed = path.replace(/[#:].*/, '').replace(/[^\p{L}\p{N}_]{1,9}$/u, '');
    return path.startsWith('~/') || [path, trimmed].some(fileExists);
  });
}
