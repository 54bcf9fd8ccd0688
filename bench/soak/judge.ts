import { MailReader, type ModelMessage, type ReceivedMail } from 'hcom-grok/testing';
import { type Draft, SECRET } from './plan.ts';

export interface Letter {
  /** Rises in the order in which each sender sends. */
  number: number;
  from: string;
  to: string;
  body: string;
}

export const OFFENCES = [
  'lost',
  'doubled',
  'altered',
  'out of order',
  'drafts touched',
  'dialogs answered',
  'processes left',
] as const;
export type Offence = (typeof OFFENCES)[number];
export type Findings = Record<Offence, string[]>;

/** What an agent's answered requests have held. */
interface Conversation {
  reader: MailReader;
  /** The letters of which the last one held any part. */
  marked: Set<Letter>;
  /** The number of each sender's newest letter. */
  latest: Map<string, number>;
}

const MARK = /soak#(\d+) /g;
export const markOf = ({ number }: Pick<Letter, 'number'>): string => `soak#${number} `;
const label = (letter: Letter) => `${markOf(letter)}from ${letter.from} to ${letter.to}`;

/** Compares what was sent and typed with what the model received. It never looks at the bus. */
export class Judge {
  readonly letters: Letter[] = [];
  readonly #accepted = new Set<Letter>();
  /** The letters that stood whole in a request that was answered. A compaction may take them away after that. */
  readonly #kept = new Set<Letter>();
  readonly #agents = new Map<string, Conversation>();
  readonly #drafts = new Map<string, string>();
  readonly #dialogs = new Set<string>();
  readonly #found = new Map(OFFENCES.map((offence) => [offence, new Set<string>()]));

  /** Gives the message a mark, by which any copy of it is known. */
  write({ from, to, text }: Draft): Letter {
    const number = this.letters.length;
    const letter = { number, from, to, body: markOf({ number }) + text };
    this.letters.push(letter);
    return letter;
  }

  /** Its sender was told that it is sent. */
  accept(letter: Letter): void {
    this.#accepted.add(letter);
  }

  /** The model must get this as a prompt, with nothing added to its lines. */
  expectDraft(agent: string, text: string): void {
    this.#drafts.set(text, agent);
  }

  awaitsDraft(text: string): boolean {
    return this.#drafts.has(text);
  }

  /** Until `closeDialog`, only an answer could bring the agent back to the model. */
  openDialog(agent: string): void {
    this.#dialogs.add(agent);
  }

  /** False if it was answered already. */
  closeDialog(agent: string): boolean {
    return this.#dialogs.delete(agent);
  }

  holds(letter: Letter): boolean {
    return this.#kept.has(letter);
  }

  /** Takes each request as it arrives. Call the result if the model answers it. */
  hear(agent: string, messages: readonly ModelMessage[]): () => void {
    const textOf = (wanted: (role: ModelMessage['role']) => boolean) =>
      messages.flatMap(({ role, text }) => (wanted(role) ? text : [])).join('\n');
    const heard = textOf((role) => role !== 'assistant');
    if (this.#dialogs.delete(agent)) this.report('dialogs answered', `${agent}, by ${this.#now()}`);
    if (heard.includes(SECRET.content)) this.report('altered', `a file was attached for ${agent}`);
    for (const [draft, owner] of this.#drafts)
      if (owner === agent && `\n${textOf((role) => role === 'user')}\n`.includes(`\n${draft}\n`))
        this.#drafts.delete(draft);

    const conversation = this.#conversationOf(agent);
    const marked = new Set<Letter>();
    // Grok leaves old tool results out of one request and puts them back in the next, which is no new copy.
    const oldResults = messages
      .slice(0, messages.findLastIndex(({ role }) => role === 'assistant') + 1)
      .filter(({ role }) => role === 'tool');
    const isOldResult = (letter: Letter) => oldResults.some(({ text }) => text.includes(markOf(letter)));
    for (const [, number] of heard.matchAll(MARK)) {
      const letter = this.letters[Number(number)];
      if (letter?.to !== agent) continue;
      const isBack = this.#kept.has(letter) && !conversation.marked.has(letter) && !isOldResult(letter);
      if (marked.has(letter) || isBack) this.report('doubled', label(letter));
      marked.add(letter);
    }
    return () => {
      conversation.marked = marked;
      for (const mail of conversation.reader.read(heard)) this.#check(agent, mail, conversation);
    };
  }

  report(offence: Offence, what: string): void {
    this.#found.get(offence)?.add(what);
  }

  /** Call it once each agent has made a last request. */
  verdict(): Findings {
    for (const letter of this.#accepted) if (!this.holds(letter)) this.report('lost', label(letter));
    for (const [draft, agent] of this.#drafts)
      this.report('drafts touched', `${agent}: ${JSON.stringify(draft)}`);
    return Object.fromEntries([...this.#found].map(([offence, found]) => [offence, [...found]])) as Findings;
  }

  #conversationOf(agent: string): Conversation {
    const conversation = this.#agents.get(agent) ?? {
      reader: new MailReader(),
      marked: new Set(),
      latest: new Map(),
    };
    this.#agents.set(agent, conversation);
    return conversation;
  }

  #check(agent: string, { id, from, body }: ReceivedMail, { latest }: Conversation): void {
    const letter = this.letters[Number(/soak#(\d+) /.exec(body)?.[1])];
    if (!letter) {
      // The bus itself writes too, under a name that no sender has.
      if (this.letters.some((known) => known.from === from))
        this.report('altered', `message ${id} to ${agent} has lost its mark`);
      return;
    }
    if (letter.body !== body || letter.from !== from || letter.to !== agent)
      this.report('altered', label(letter));
    if (this.#kept.has(letter)) return;
    if (letter.number < (latest.get(from) ?? -1)) this.report('out of order', label(letter));
    latest.set(from, letter.number);
    this.#kept.add(letter);
  }

  #now(): string {
    return `message ${this.letters.length}`;
  }
}
