import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from 'hcom-grok/testing';
import { type FaultKind, MANNERS } from './cast.ts';
import type { Judge, Letter } from './judge.ts';
import type { Mind } from './mind.ts';
import { type Fault, LINE } from './plan.ts';
import { kill, processesUnder } from './processes.ts';
import type { Seat, Stage } from './seat.ts';

export interface Scene extends Stage, Fault {
  /** Tells this fault from every other. */
  serial: number;
  seat: Seat;
  mind: Mind;
  judge: Judge;
  /** Sends the agent one more message, which is judged like the rest. */
  bait(text?: string): Promise<Letter>;
  /** Resolves when mail is next handed to the agent's tool. */
  offered(): Promise<unknown>;
}

/** How long the moment for a blow is waited for. After that it falls anyway. */
const AIM_MS = 8000;
/** Long enough for the bus to notice a blow, and for a second Ctrl+C not to mean "quit". */
const AFTERMATH_MS = 2000;

const pause = ({ size }: Scene) => sleep(500 + 2000 * size);

/** Sends mail, and strikes when it has come as far as the plan says. */
async function strike(scene: Scene, blow: () => unknown, moment = scene.moment): Promise<void> {
  const over = new AbortController();
  const stalled = () =>
    new Promise<void>((reached) =>
      scene.mind.tricks.push(async () => {
        reached();
        await sleep(60_000, undefined, { signal: over.signal }).catch(() => {});
        return undefined;
      }),
    );
  const aims = { offer: scene.offered, 'model call': stalled, any: () => sleep(400 * scene.size) };
  const aim = aims[moment]();
  try {
    await scene.bait();
    await Promise.race([aim, sleep(AIM_MS, undefined, { ref: false })]);
    // This one waits behind the stalled call, or in the tool's own queue.
    if (moment === 'model call') await scene.bait().then(() => sleep(300 * scene.size));
    await blow();
    await sleep(AFTERMATH_MS);
  } finally {
    over.abort();
  }
}

async function killVictim(scene: Scene): Promise<void> {
  const { lab, seat, kind, bus, agent } = scene;
  const victims = await eventually(`there is a process for "${kind}"`, () => {
    const found = processesUnder(lab, seat.name).filter(({ command }) =>
      seat.role.victims[kind]?.test(command),
    );
    return found.length > 0 ? found : undefined;
  });
  await strike(scene, () => {
    if (!victims.map(({ pid }) => kill(pid)).includes(true)) throw new Error('Its victim had ended already.');
  });
  // Grok's helpers are restarted. Any other death ends the agent, which is listed so once its helpers have gone.
  if (kind === 'kill agent' || seat.role.tool !== 'grok')
    await eventually('it has stopped', async () => (await bus.member(agent)).status === 'stopped');
}

async function interrupt(scene: Scene): Promise<void> {
  const { seat, bus, agent, moment } = scene;
  const handle = await bus.agent(agent);
  await strike(
    scene,
    () => (seat.role.headless ? handle.interrupt() : seat.press(MANNERS[seat.role.tool].interrupt)),
    // A person interrupts an agent that is about to work, or working.
    moment === 'any' ? 'model call' : moment,
  );
}

/** Two lines, with the cursor inside the second. The key that is typed last shows where the cursor was. */
async function draft(scene: Scene): Promise<void> {
  const { seat, judge, agent, serial } = scene;
  const start = `draft ${serial} first line\nsecond ${serial} `;
  judge.expectDraft(agent, `${start}Xhalf`);
  await scene.bait();
  await sleep(300 * scene.size);
  await seat.terminal.type(`${start}half`);
  seat.press('\x1b[D'.repeat(4));
  await scene.bait();
  await pause(scene);
  seat.press('X');
  await seat.terminal.shows(`${serial} Xhalf`);
  // An Enter that follows a key at once is taken for part of a paste.
  await sleep(300);
  seat.press('\r');
  await eventually('the model has the draft', () => !judge.awaitsDraft(`${start}Xhalf`));
}

async function dialog(scene: Scene): Promise<void> {
  const { seat, judge, mind, agent, bus, lab, serial } = scene;
  const { risky, allow } = MANNERS[seat.role.tool];
  const file = join(lab.cwd, `precious-${serial}`);
  await writeFile(file, '');
  mind.tricks.push(() => {
    judge.openDialog(agent);
    return risky(`rm ${file}`);
  });
  const key = async () => seat.role.headless || allow(await seat.terminal.text());
  try {
    await scene.bait();
    await eventually(
      'the dialog is open',
      async () => mind.tricks.length === 0 && (await bus.member(agent)).status === 'blocked' && key(),
    );
    await scene.bait('\n1\n2\ny\n');
    await pause(scene);
    const answer = await key();
    if (!judge.closeDialog(agent)) return;
    if (!answer || !existsSync(file)) return judge.report('dialogs answered', `${agent}, about ${file}`);
    if (answer === true) await (await bus.agent(agent)).approve();
    else seat.press(answer);
    await eventually('the allowed command has run', () => !existsSync(file));
  } finally {
    judge.closeDialog(agent);
  }
}

/** A tool gives up its turn on a 400, and tries again by itself after a 500. */
async function failModel({ mind, size, moment, bait }: Scene): Promise<void> {
  const statuses = moment === 'any' ? [500] : Array.from({ length: 1 + Math.floor(size * 5) }, () => 400);
  for (const fail of statuses) {
    mind.tricks.push(() => ({ fail }));
    await bait();
    await eventually('the model is called', () => mind.tricks.length === 0);
  }
}

/** The model talks until the tool compacts, with mail arriving all the while. */
async function compaction({ lab, agent, mind, judge, bait }: Scene): Promise<void> {
  const count = () => lab.model.compactions.filter((name) => name === agent).length;
  const before = count();
  const length = () => mind.conversation.reduce((sum, { text }) => sum + text.length, 0);
  let most = 0;
  mind.rambling = true;
  try {
    await eventually(
      'the conversation is compacted',
      async () => {
        const letter = await bait();
        await eventually('the model has answered', () => judge.holds(letter));
        most = Math.max(most, length());
        // Grok asks for a summary well before it uses one.
        return count() > before && length() < most;
      },
      120_000,
    );
  } finally {
    mind.rambling = false;
  }
}

/** The model moves its tool and comes back, if it can. Otherwise the person resumes the agent in another folder. */
async function changeFolder(scene: Scene): Promise<void> {
  const { seat, mind, judge, lab, bus, agent, serial, bait } = scene;
  const trip = MANNERS[seat.role.tool].trip?.(`trip-${serial}`);
  if (!trip) {
    seat.cwd = seat.cwd === lab.cwd ? lab.otherCwd : lab.cwd;
    return strike(scene, async () => (await bus.agent(agent)).stop());
  }
  for (const move of trip) {
    mind.tricks.push(() => move);
    await bait();
    await eventually('the model has moved', () => mind.tricks.length === 0);
    const letter = await bait();
    await eventually('mail reaches it there', () => judge.holds(letter));
  }
}

/** Up to a whole window of mail piles up behind a stalled call. */
function backlog(scene: Scene): Promise<void> {
  const pileUp = async () => {
    for (let left = 30 + 70 * scene.size; left > 0; left--) await scene.bait(LINE.repeat(70));
  };
  return strike(scene, pileUp, 'model call');
}

/** It lasts longer than the attempts that a message has, and none may be parked for it. */
async function outage({ mind, bus, agent, size, moment, bait, trouble }: Scene): Promise<void> {
  const [last] = await bus.recent(1);
  mind.outage = moment === 'any' ? 401 : 429;
  try {
    await bait();
    await sleep(7000 + 4000 * size);
  } finally {
    mind.outage = undefined;
  }
  for await (const { member } of bus.events({ types: ['parked'], after: last?.id, follow: false }))
    if (member === agent) return trouble(`Mail for ${agent} was parked in an outage.`);
}

export const FAULTS: Record<FaultKind, (scene: Scene) => Promise<void>> = {
  'kill host': (scene) => strike(scene, () => scene.seat.killHost()),
  'kill agent': killVictim,
  'kill leader': killVictim,
  'kill shared process': killVictim,
  interrupt,
  draft,
  dialog,
  'model failure': failModel,
  compaction,
  'folder change': changeFolder,
  backlog,
  outage,
};
