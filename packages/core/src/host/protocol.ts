import * as v from 'valibot';
import type { PermissionRequest } from '../agent/host.ts';
import { HcomError } from '../errors.ts';
import type { NumberedExchange } from '../transcript/exchange.ts';

const number = v.optional(v.number());

/** What a host can be asked to do with one of its agents. */
export const Command = v.variant('type', [
  v.object({ type: v.picklist(['stop', 'interrupt', 'screen', 'liveText', 'approve', 'deny']) }),
  v.object({ type: v.literal('transcript'), range: v.object({ from: number, to: number, last: number }) }),
]);
export type Command = v.InferOutput<typeof Command>;

/** Starts, or gives up, the launch in a private order file. The token becomes part of a path, so it is only hex. */
export const HostCommand = v.object({
  type: v.picklist(['launch', 'cancel']),
  token: v.pipe(v.string(), v.regex(/^[0-9a-f]+$/)),
});
export type HostCommand = v.InferOutput<typeof HostCommand>;

/** The `member` of a command for the host itself. Taking a name deletes that name's commands, so it is no name. */
export const THE_HOST = '';

/** What each command returns. */
export interface Results {
  stop: unknown;
  interrupt: unknown;
  screen: string;
  liveText: string;
  approve: PermissionRequest;
  deny: PermissionRequest;
  transcript: NumberedExchange[];
}

/** Runs a command on one agent, wherever that runs. */
export type Call = <Type extends keyof Results>(command: Command & { type: Type }) => Promise<Results[Type]>;

const isAnything = (_: unknown): _ is unknown => true;
const isText = (value: unknown) => typeof value === 'string';
const isRequest = (value: unknown): value is PermissionRequest =>
  v.is(v.object({ title: v.string() }), value);

const IS_RESULT: { [Type in keyof Results]: (value: unknown) => value is Results[Type] } = {
  stop: isAnything,
  interrupt: isAnything,
  screen: isText,
  liveText: isText,
  approve: isRequest,
  deny: isRequest,
  transcript: (value): value is NumberedExchange[] => v.is(v.array(v.object({ number: v.number() })), value),
};

export const unreadableAnswer = (): HcomError =>
  new HcomError('conflict', "The host's answer is not one that this hcom-grok can read.", {
    fix: 'Kill and resume the agent, so that both are the same version.',
  });

export function checkResult<Type extends keyof Results>(type: Type, value: unknown): Results[Type] {
  const isResult: (value: unknown) => value is Results[Type] = IS_RESULT[type];
  if (!isResult(value)) throw unreadableAnswer();
  return value;
}
