import { linkSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { logError } from '../../log.ts';
import { type Fifo, listenOnFifo, writeToFifo } from '../../process/fifo.ts';
import { FOLLOWERS } from '../backend.ts';

/**
 * Each process that owns a name reads a named pipe. Writing to it wakes the process, and the kernel says
 * whether it still has a reader. That needs no socket, clock or pid, so it is right inside a sandbox, after
 * a laptop's sleep, and when a pid has been reused.
 */
export class WakePipes {
  readonly #hosts: string;
  readonly #followers: string;
  readonly #self: string;
  readonly #forFollowers = new Set<string>();
  #pipe: Fifo | undefined;
  #closed = false;

  constructor(folder: string, self: string) {
    this.#hosts = join(folder, 'hosts');
    this.#followers = join(folder, FOLLOWERS);
    this.#self = self;
    for (const path of [this.#hosts, this.#followers]) mkdirSync(path, { recursive: true, mode: 0o700 });
  }

  async register(onNotify: (topic: string) => void): Promise<void> {
    this.#pipe = await listenOnFifo(join(this.#hosts, this.#self), onNotify);
    this.#pipe.socket.unref();
    if (this.#closed) this.close();
  }

  get lifeline(): number | undefined {
    return this.#pipe?.fd;
  }

  follow(following: boolean): void {
    const link = join(this.#followers, this.#self);
    if (following) linkSync(join(this.#hosts, this.#self), link);
    else rmSync(link, { force: true });
  }

  lives(host: string): boolean {
    return host === this.#self || this.#write(this.#hosts, host, []);
  }

  notify(host: string, topics: readonly string[]): void {
    if (host !== FOLLOWERS) return void this.#write(this.#hosts, host, topics);
    // Followers are notified a moment later, because the writer may be about to hand mail to a tool, which is more urgent.
    if (this.#forFollowers.size === 0) setImmediate(() => this.#notifyFollowers());
    for (const topic of topics) this.#forFollowers.add(topic);
  }

  close(): void {
    this.#closed = true;
    this.#notifyFollowers();
    if (!this.#pipe) return;
    this.follow(false);
    rmSync(join(this.#hosts, this.#self), { force: true });
    this.#pipe.socket.destroy();
  }

  #notifyFollowers(): void {
    const topics = [...this.#forFollowers];
    this.#forFollowers.clear();
    if (topics.length === 0) return;
    for (const follower of quietly(() => readdirSync(this.#followers)) ?? [])
      if (follower !== this.#self) this.#write(this.#followers, follower, topics);
  }

  #write(folder: string, host: string, topics: readonly string[]): boolean {
    const path = join(folder, basename(host));
    const heard = writeToFifo(path, topics) !== 'unheard';
    if (!heard) quietly(() => rmSync(path, { force: true }));
    return heard;
  }
}

/** A notification is sent after its commit, so its failure must not fail the write. A poll will find the change. */
function quietly<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    return logError('waking another process')(error);
  }
}
