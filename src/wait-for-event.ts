import { type Bus, type BusEvent, type EventOptions, foldName, HcomError } from '@hcom-grok/core';

/**
 * The next matching event. Without `after`, a named member that is in a wanted status already counts, as it
 * does for a subscription: otherwise a script would wait for good on an agent that had just finished.
 */
export async function waitForEvent(bus: Bus, options: Omit<EventOptions, 'follow'> = {}): Promise<BusEvent> {
  const { after, signal, ...filter } = options;
  const stream = bus.events(options);
  if (after === undefined && filter.statuses && filter.members) {
    const names = filter.members.map(foldName);
    for (const { name, status, pending } of await bus.members({ all: true })) {
      if (!names.includes(name) || !filter.statuses.includes(status) || (status === 'idle' && pending > 0))
        continue;
      const [latest] = await bus.recent(1, { ...filter, members: [name], statuses: [status] });
      if (latest) return latest;
    }
  }
  for await (const event of stream) return event;
  throw new HcomError('closed', 'The bus was closed during the wait.', { fix: 'Open another with openBus.' });
}
