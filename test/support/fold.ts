import { NO_CONVERSATION, reduce } from '../../packages/core/src/agent/conversation.ts';

/** What core makes of some entries. */
export function fold(entries, { primer = 'the primer', history = false } = {}) {
  const effects = [];
  let conversation = NO_CONVERSATION;
  for (const entry of entries) {
    const [next, more] = reduce(conversation, entry, { primer, history });
    conversation = next;
    effects.push(...more);
  }
  const types = effects.map(({ type }) => type);
  return {
    conversation,
    effects,
    types,
    receipts: types.filter((type) => /recorded|answered|withdrawn/.test(type)),
  };
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}
