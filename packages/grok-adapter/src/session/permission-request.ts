import type { RequestPermissionRequest } from '@agentclientprotocol/sdk';
import { isPreapproved, type PermissionRequest } from 'hcom-grok/adapter';
import * as v from 'valibot';

// The variant is Grok's own tag, so another tool cannot pass by having an argument named `command`.
const ShellCall = v.object({ variant: v.literal('Bash'), command: v.string() });

export const isOurCommand = ({ toolCall }: RequestPermissionRequest): boolean =>
  v.is(ShellCall, toolCall.rawInput) && isPreapproved(toolCall.rawInput.command);

export const describeRequest = ({ toolCall }: RequestPermissionRequest): PermissionRequest => ({
  title: (toolCall.title ?? 'a tool call').replace(/\s+/g, ' '),
  tool: toolCall.kind ?? undefined,
  input: toolCall.rawInput,
});
