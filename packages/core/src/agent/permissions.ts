import { logError } from '../log.ts';
import { abortable, deferred } from '../util/waiting.ts';
import type { PermissionRequest } from './host.ts';

export type PermissionAnswer = boolean | 'allow' | 'deny';
export type OnPermission = (
  request: PermissionRequest & { agent: string },
) => PermissionAnswer | Promise<PermissionAnswer>;

/** One agent's permission requests. None is granted unless a callback or a person says so. */
export class Permissions {
  readonly #agent: string;
  readonly #callback: OnPermission | undefined;
  readonly #onChange: () => void;
  readonly #waiting = new Map<PermissionRequest, (allow: boolean) => void>();

  constructor(agent: string, callback: OnPermission | undefined, onChange: () => void) {
    this.#agent = agent;
    this.#callback = callback;
    this.#onChange = onChange;
  }

  /** The request that `answer` would answer. */
  get oldest(): PermissionRequest | undefined {
    return this.#waiting.keys().next().value;
  }

  async request(request: PermissionRequest, signal?: AbortSignal): Promise<boolean> {
    try {
      return await abortable(this.#decide(request), signal);
    } catch (error) {
      if (!signal?.aborted) logError(`asking onPermission for ${this.#agent}`)(error);
      return false;
    } finally {
      if (this.#waiting.delete(request)) this.#onChange();
    }
  }

  answer(allow: boolean): PermissionRequest | undefined {
    const request = this.oldest;
    if (request) this.#waiting.get(request)?.(allow);
    return request;
  }

  async #decide(request: PermissionRequest): Promise<boolean> {
    if (this.#callback)
      return [true, 'allow'].includes(await this.#callback({ ...request, agent: this.#agent }));
    const answer = deferred<boolean>();
    this.#waiting.set(request, answer.resolve);
    this.#onChange();
    return answer.promise;
  }
}
