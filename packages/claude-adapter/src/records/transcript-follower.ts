import { join } from 'node:path';
import { type Env, type Host, isFile, type RecordFollower } from 'hcom-grok/adapter';
import type { Place } from '../hooks/payload.ts';
import { rowDecoder } from './decode.ts';
import type { Row } from './row.ts';
import { findTranscript } from './saved-session.ts';

const USUAL_WINDOW = 200_000;

/** No record gives the model's window. Every Claude model has at least the usual one, unless the user lowers it. */
const windowOf = (env: Env): number =>
  Number(env.CLAUDE_CODE_AUTO_COMPACT_WINDOW) || Number(env.CLAUDE_CODE_MAX_CONTEXT_TOKENS) || USUAL_WINDOW;

/** Keeps the host reading the transcript of the session in front, wherever Claude puts that file. */
export class TranscriptFollower {
  readonly #host: Host;
  readonly #env: Env;
  readonly #onRow: (row: Row) => void;
  readonly #launchedAt = Date.now();
  #current: { place: Place; record: RecordFollower; written: boolean } | undefined;

  constructor(host: Host, env: Env, onRow: (row: Row) => void) {
    this.#host = host;
    this.#env = env;
    this.#onRow = onRow;
  }

  enter(named: Place): void {
    this.read();
    if (named.id === this.#current?.place.id) return;
    // For a session that was resumed in another folder, Claude names a file that it never writes.
    const place = { ...named, transcript: locate(named) ?? named.transcript };
    // A fork's file gets its parent's rows only at its first prompt, so rows are history by their time.
    const since = this.#current ? Date.now() : this.#launchedAt;
    this.#current = undefined;
    this.#host.setSession(place);
    this.#host.replay({ type: 'context', window: windowOf(this.#env) });
    const record = this.#host.follow(
      place.transcript,
      rowDecoder((row) => this.#saw(row)),
      { since },
    );
    this.#current = { place, record, written: false };
  }

  read(): void {
    const current = this.#current;
    if (!current) return;
    // Claude moves the file when it changes folder, as when it enters a worktree.
    const exists = isFile(current.place.transcript);
    const moved = !exists && (current.written || this.#host.conversation.turn) && locate(current.place);
    current.written ||= exists;
    if (moved) {
      current.record.moveTo(moved);
      this.#move({ transcript: moved });
    }
    current.record.read();
  }

  #saw(row: Row): void {
    if (row.relocatedCwd) this.#move({ cwd: row.relocatedCwd });
    this.#onRow(row);
  }

  #move(change: Partial<Place>): void {
    if (!this.#current) return;
    this.#current.place = { ...this.#current.place, ...change };
    this.#host.setSession(this.#current.place);
  }
}

const locate = ({ id, transcript }: Place): string | undefined =>
  isFile(transcript) ? transcript : findTranscript(join(transcript, '../..'), id);
