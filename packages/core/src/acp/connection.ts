import type * as acp from '@agentclientprotocol/sdk';
import * as v from 'valibot';
import { HcomError } from '../errors.ts';
import { explainMissingModule } from '../process/require.ts';
import { parseJson } from '../util/files.ts';

/** Carries whole messages, as JSON text. */
export interface AcpWire {
  send(message: string): void;
  listen(onMessage: (message: string) => void, onEnd: () => void): void;
}

export interface AcpHandlers {
  /**
   * Leave this out if a person's client is connected too. Every request is then left for that client, because
   * even an error from us would count as the answer.
   */
  onPermission?(
    request: acp.RequestPermissionRequest,
    signal: AbortSignal,
  ): Promise<acp.RequestPermissionResponse>;
  /** Without this, notifications are dropped unread. */
  onUpdate?(notification: acp.SessionNotification): void;
}

export interface AcpConnection {
  readonly agent: acp.ClientContext;
}

const Frame = v.looseObject({
  jsonrpc: v.literal('2.0'),
  method: v.optional(v.string()),
  id: v.optional(v.unknown()),
});
const KINDS = ['user_message_chunk', 'agent_message_chunk', 'tool_call', 'tool_call_update', 'usage_update'];
const KnownUpdate = v.object({
  params: v.object({ update: v.object({ sessionUpdate: v.picklist(KINDS) }) }),
});

/** Speaks the Agent Client Protocol on a wire. `greet` must come before any other call. */
export async function connectAcp(
  wire: AcpWire,
  handlers: AcpHandlers = {},
): Promise<AcpConnection & { greet(): Promise<acp.InitializeResponse> }> {
  const sdk = await import('@agentclientprotocol/sdk').catch((error) =>
    Promise.reject(explainMissingModule(error)),
  );
  const { onPermission, onUpdate } = handlers;
  const app = sdk.client({ name: 'hcom-grok' });
  if (onPermission)
    app.onRequest('session/request_permission', ({ params, signal }) => onPermission(params, signal));
  if (onUpdate) app.onNotification('session/update', ({ params }) => onUpdate(params));
  const { agent } = app.connect(streamOf(wire, handlers));
  const greeting = { protocolVersion: sdk.PROTOCOL_VERSION, clientCapabilities: {} };
  const greet = async () => {
    const info: acp.InitializeResponse = await agent.request('initialize', greeting);
    // An agent that lacks our version answers with its own, and the client must then disconnect.
    if (info.protocolVersion === sdk.PROTOCOL_VERSION) return info;
    throw new HcomError(
      'launch',
      `The agent speaks version ${info.protocolVersion} of ACP, and hcom-grok speaks ${sdk.PROTOCOL_VERSION}.`,
      {
        fix: `Update ${info.protocolVersion < sdk.PROTOCOL_VERSION ? 'the agent' : 'hcom-grok'}.`,
      },
    );
  };
  return { agent, greet };
}

/** The SDK would answer every unknown request with an error, and print what it cannot parse. */
function streamOf(wire: AcpWire, { onPermission, onUpdate }: AcpHandlers): acp.Stream {
  const wanted = (frame: v.InferOutput<typeof Frame>) => {
    const { method, id } = frame;
    if (method === undefined || method === '$/cancel_request') return true;
    return id === undefined
      ? method === 'session/update' && onUpdate !== undefined && v.is(KnownUpdate, frame)
      : onPermission !== undefined;
  };
  return {
    writable: new WritableStream({ write: (message) => wire.send(JSON.stringify(message)) }),
    readable: new ReadableStream({
      start(controller) {
        const onMessage = (text: string) => {
          const frame = onUpdate || text.includes('"id"') ? parseJson(Frame, text) : undefined;
          if (frame && wanted(frame)) controller.enqueue(frame as acp.AnyMessage);
        };
        wire.listen(onMessage, () => controller.close());
      },
    }),
  };
}
