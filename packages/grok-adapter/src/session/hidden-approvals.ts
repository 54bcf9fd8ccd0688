import type { Host, Pty } from 'hcom-grok/adapter';
import { readCard } from '../composer/read-card.ts';
import { commandOf, type HookPayload } from '../hooks/payload.ts';

const CARD_MS = 2000;

/** Puts the permission cards of a terminal that nobody sits at to the host, and presses the answer. */
export class HiddenApprovals {
  readonly #terminal: Pty;
  readonly #host: Host;
  #open: AbortController | undefined;
  #command: string | undefined;

  constructor(terminal: Pty, host: Host) {
    this.#terminal = terminal;
    this.#host = host;
  }

  /** A card can leave out the command that it is about. */
  beforeCommand(hook: HookPayload): void {
    this.#command = commandOf(hook);
  }

  /** Grok decided a call, so whatever card was open is not the one that shows next. */
  afterDecision(): void {
    this.onNoCard();
    this.#command = undefined;
  }

  /** A card can stay drawn for a moment after its decision, and is then taken for a new request. */
  onNoCard(): void {
    this.#open?.abort();
    this.#open = undefined;
  }

  async onCard(title: string): Promise<void> {
    if (this.#open) return;
    const open = new AbortController();
    const command = this.#command;
    this.#open = open;
    const request = command
      ? { title: `Execute \`${command.replace(/\s+/g, ' ')}\``, tool: 'execute', input: { command } }
      : { title };
    const allow = await this.#host.permit(request, open.signal);
    const key = await this.#terminal.until((screen) => {
      const card = readCard(screen);
      return card?.kind === 'permission' && card.title === title && (allow ? card.allowOnce : card.reject);
    }, CARD_MS);
    if (open.signal.aborted) return;
    if (key) this.#terminal.write(key);
    else this.#open = undefined;
  }
}
