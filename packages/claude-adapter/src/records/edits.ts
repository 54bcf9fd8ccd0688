import type { Edit } from 'hcom-grok/adapter';
import * as v from 'valibot';

const Words = v.fallback(v.optional(v.string()), undefined);
const Input = v.fallback(
  v.object({
    file_path: Words,
    notebook_path: Words,
    old_string: Words,
    new_string: Words,
    content: Words,
    new_source: Words,
  }),
  {},
);

/** What a tool call changes, if it succeeds. */
export function editOf(name: string, input: unknown): Edit | undefined {
  if (!['Edit', 'Write', 'NotebookEdit'].includes(name)) return;
  const fields = v.parse(Input, input);
  const path = fields.file_path ?? fields.notebook_path;
  const newText = fields.new_string ?? fields.content ?? fields.new_source ?? '';
  return path ? { path, oldText: fields.old_string ?? '', newText } : undefined;
}
