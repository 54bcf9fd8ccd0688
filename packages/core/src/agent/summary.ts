const SUMMARY_LENGTH = 200;
/** The fields that best say what a call does, best first. */
const SUBJECTS = ['command', 'cmd', 'file_path', 'notebook_path', 'pattern', 'url', 'description'];

/** One short line on what a tool call does, from its input. */
export function summarizeCall(input: unknown): string {
  const fields: Record<string, unknown> = typeof input === 'object' ? { ...input } : { input };
  const candidates = [...SUBJECTS.map((name) => fields[name]), ...Object.values(fields)];
  const text = candidates.find((value) => typeof value === 'string') ?? '';
  const line = text.slice(0, SUMMARY_LENGTH).toWellFormed().replace(/\s+/g, ' ').trim();
  return text.length > SUMMARY_LENGTH ? `${line}…` : line;
}
