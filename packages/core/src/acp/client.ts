import type * as acp from '@agentclientprotocol/sdk';
import * as v from 'valibot';
import type { Exit } from '../agent/session.ts';
import { HcomError, messageOf } from '../errors.ts';
import { type Child, type ProcessOptions, startChild } from '../process/child.ts';
import { onLines } from '../process/lines.ts';
import { abortable, within } from '../util/waiting.ts';
import { type AcpConnection, type AcpHandlers, type AcpWire, connectAcp } from './connection.ts';

export interface AcpOptions extends ProcessOptions, AcpHandlers {
  signal?: AbortSignal;
}

const PHASE_MS = 45_000;

/** An agent process, spoken to over the Agent Client Protocol on its standard streams. */
export class AcpClient implements AcpConnection {
  readonly agent: acp.ClientContext;
  readonly #child: Child;
  readonly #label: string;
  /** What the agent said of itself in the handshake. */
  info!: acp.InitializeResponse;

  private constructor(agent: acp.ClientContext, child: Child, label: string) {
    this.agent = agent;
    this.#child = child;
    this.#label = label;
  }

  static async start(command: string, args: readonly string[], options: AcpOptions): Promise<AcpClient> {
    const child = startChild(command, args, options);
    const { stdin, stdout } = child.process;
    const wire: AcpWire = {
      send: (message) => void stdin.write(`${message}\n`),
      listen(onMessage, onEnd) {
        onLines(stdout, onMessage);
        if (stdout.closed) onEnd();
        else stdout.on('close', onEnd);
      },
    };
    try {
      const { agent, greet } = await connectAcp(wire, options);
      const client = new AcpClient(agent, child, command.slice(command.lastIndexOf('/') + 1));
      client.info = await client.phase('the handshake', greet(), options.signal);
      return client;
    } catch (error) {
      await child.stop();
      throw error;
    }
  }

  get exited(): Promise<Exit> {
    return this.#child.exited;
  }

  get pid(): number | undefined {
    return this.#child.process.pid;
  }

  stop(): Promise<void> {
    return this.#child.stop();
  }

  /** One step of a launch. If it fails or stalls, the error names the step and quotes the agent's stderr. */
  async phase<T>(name: string, work: Promise<T>, signal?: AbortSignal): Promise<T> {
    const failure = (code: 'launch' | 'timeout', what: string, cause?: unknown) => {
      const stderr = this.#child.stderrTail();
      return new HcomError(
        code,
        `${this.#label} ${what.replace(/\.$/, '')}.${stderr && ` Its stderr ends: ${stderr}`}`,
        {
          cause,
        },
      );
    };
    const outcome = work.then(
      (value) => ({ value }),
      (error) =>
        Promise.reject(
          error instanceof HcomError
            ? error
            : failure('launch', `failed during ${name}: ${describeAcpError(error)}`, error),
        ),
    );
    const finished = await abortable(within(PHASE_MS, outcome), signal);
    if (!finished) throw failure('timeout', `stalled during ${name}`);
    return finished.value;
  }
}

/** The protocol's own message is often just "Internal error", with the cause in `data`. */
export function describeAcpError(error: unknown): string {
  const detail = v.safeParse(
    v.object({
      data: v.union([
        v.string(),
        v.object({ message: v.optional(v.string()), details: v.optional(v.string()) }),
      ]),
    }),
    error,
  );
  const data = detail.success ? detail.output.data : undefined;
  return [messageOf(error), typeof data === 'object' ? (data.message ?? data.details) : data]
    .filter(Boolean)
    .join(': ')
    .replace(/\s+/g, ' ');
}

/** Picks "this once" or "no" from the options on offer. */
export function permissionAnswer(
  { options }: acp.RequestPermissionRequest,
  allow: boolean,
): acp.RequestPermissionResponse {
  const ofKind = options.filter(({ kind }) => kind === (allow ? 'allow_once' : 'reject_once'));
  // An option that turns on always-approve has been seen to call itself `allow_once`.
  const option = ofKind.find(({ optionId }) => !/always/i.test(optionId));
  return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } };
}
