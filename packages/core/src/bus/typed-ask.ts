import type { StandardSchemaV1 } from '@standard-schema/spec';
import { HcomError, messageOf } from '../errors.ts';
import type { Message } from '../mail/message.ts';

/** Asks for JSON, and sends an invalid answer back with what is wrong with it, a bounded number of times. */
export async function askFor<Value>(
  ask: (text: string) => Promise<Message>,
  question: string,
  schema: StandardSchemaV1<unknown, Value>,
  corrections: number,
): Promise<Message & { value: Value }> {
  const shape = await jsonSchemaOf(schema);
  const format = `Answer with one JSON value and nothing else${shape ? `, fitting this JSON Schema: ${JSON.stringify(shape)}` : '.'}`;
  let reply = await ask(`${question}\n\n${format}`);
  for (let corrected = 0; ; corrected++) {
    const result = await validate(schema, reply.text);
    if (!result.issues) return { ...reply, value: result.value };
    const problems = result.issues
      .slice(0, 10)
      .map(describeIssue)
      .join('; ')
      .replace(/\s+/g, ' ')
      .slice(0, 2000);
    if (corrected >= corrections)
      throw new HcomError(
        'unanswered',
        `The answer from ${reply.from} (message ${reply.id}) does not fit the schema: ${problems}.`,
      );
    reply = await ask(`Your answer was not valid: ${problems}. ${format}`);
  }
}

async function validate<Value>(
  schema: StandardSchemaV1<unknown, Value>,
  text: string,
): Promise<StandardSchemaV1.Result<Value>> {
  // Models put JSON in a code fence even when asked not to. With two fenced blocks, choosing one would be a
  // guess.
  const fenced = [...text.matchAll(/^```\w*\r?\n(.*?)^```/gms)];
  let json: unknown;
  try {
    json = JSON.parse((fenced.length === 1 && fenced[0]?.[1]) || text);
  } catch (error) {
    return { issues: [{ message: `it is not JSON (${messageOf(error)})` }] };
  }
  return schema['~standard'].validate(json);
}

function describeIssue({ path, message }: StandardSchemaV1.Issue): string {
  const at = path?.map((step) => String(typeof step === 'object' ? step.key : step)).join('.');
  return at ? `${at}: ${message}` : message;
}

/** Undefined for a schema that JSON Schema cannot express. The model then learns the shape from corrections. */
async function jsonSchemaOf(schema: StandardSchemaV1): Promise<object | undefined> {
  const standard: StandardSchemaV1.Props & { jsonSchema?: { input(options: { target: string }): object } } =
    schema['~standard'];
  try {
    if (standard.vendor !== 'valibot') return standard.jsonSchema?.input({ target: 'draft-07' });
    const { toJsonSchema } = await import('@valibot/to-json-schema');
    return toJsonSchema(schema as Parameters<typeof toJsonSchema>[0], { errorMode: 'ignore' });
  } catch {
    return undefined;
  }
}
