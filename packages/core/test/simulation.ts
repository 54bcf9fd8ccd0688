import { onReceipt } from 'hcom-grok';
import { FakeClock, mailIn, memoryTool } from 'hcom-grok/testing';
import { HookChannels } from '../src/agent/hook-channels.ts';
import { Tracker } from '../src/agent/tracker.ts';
import { DEFAULT_LIMITS } from '../src/delivery/clock.ts';
import { DeliveryLoop } from '../src/delivery/loop.ts';
import { randomToken } from '../src/mail/token.ts';

export const settle = () => new Promise(setImmediate);

/** The loop between a mailbox and a tool that both live in memory, on a clock that moves only when told. */
export async function simulate({ ack = onReceipt(), strategy, limits, channels } = {}) {
  const rows = [];
  const calls = [];
  const world = { storeDown: false, reason: undefined, rows, notices: [], finished: [], loaded: 0 };
  const tool = memoryTool({
    channels,
    respond: () => new Promise((resolve, reject) => calls.push({ resolve, reject })),
  });
  const clock = new FakeClock();
  const reach = () => {
    if (world.storeDown) throw new Error('the store is down');
  };
  const undelivered = () => rows.filter(({ state }) => state !== 'delivered').map((row) => ({ ...row }));
  let sessionId = null;

  const boot = async () => {
    const queued = [];
    let alive = true;
    const apply = ({ type, ids, attempts }) => {
      for (const row of rows.filter(({ id, state }) => ids.includes(id) && state !== 'delivered')) {
        row.state = type === 'lost' ? 'pending' : type;
        row.attempts = attempts ?? row.attempts + Number(type === 'offered');
      }
    };
    const flush = async () => {
      reach();
      if (alive) for (const move of queued.splice(0)) apply(move);
    };
    const mailbox = {
      flush,
      async load(after, limit) {
        reach();
        const page = undelivered()
          .filter(({ id }) => id > after)
          .slice(0, limit);
        world.loaded = Math.max(world.loaded, page.at(-1)?.id ?? 0);
        return page;
      },
      states: async (through) =>
        reach() ?? undelivered().filter(({ id, attempts }) => id <= through || attempts > 0),
      async claim(move) {
        await flush();
        const free = alive && move.ids.every((id) => rows[id - 1].state === 'pending');
        if (free) apply({ ...move, type: 'offered' });
        return free;
      },
      move: (move) => queued.push(move),
      finish: (turn) => world.finished.push(turn),
      reportOutage: (description) => world.notices.push(description),
      prompted() {},
      waiting(reason) {
        world.reason = reason;
      },
    };
    const loop = new DeliveryLoop({
      mailbox,
      ack,
      clock,
      strategy: strategy ?? tool.strategies[0],
      limits: { ...DEFAULT_LIMITS, ...limits },
      fileExists: () => false,
      context: () => tracker.conversation.context,
    });
    await loop.prepare();
    const hooks = new HookChannels();
    let hold: { status: string } | undefined;
    const updateStatus = () =>
      alive && loop.setStatus(hold?.status ?? (tracker.busy ? 'busy' : 'idle')) && loop.run();
    const tracker = new Tracker('the primer', {
      changed: updateStatus,
      effect(effect) {
        if (alive) loop.observe(effect);
        loop.run();
      },
    });
    const host = {
      emit: (...entries) => tracker.emit(entries),
      replay: (...entries) => tracker.replay(entries),
      takeMail: (channel) => hooks.take(channel, loop.run),
      setSession({ id }) {
        sessionId = id;
      },
      hold(next) {
        hold = next;
        updateStatus();
      },
    };
    world.agent = await tool.start({
      name: 'luna',
      cwd: '/',
      origin: sessionId ? { type: 'resume', sessionId } : { type: 'new' },
      host,
    });
    world.loop = loop;
    world.crash = async () => {
      alive = false;
      world.storeDown = false;
      await Promise.all([world.agent.stop(), loop.stop()]);
      calls.length = 0;
      await boot();
    };
    world.host = host;
    updateStatus();
    loop.start(hooks.around(world.agent));
  };
  await boot();

  return Object.assign(world, {
    async send(from, text, more) {
      rows.push({
        id: rows.length + 1,
        from,
        text,
        intent: 'inform',
        thread: null,
        replyTo: null,
        hops: 0,
        token: randomToken(),
        state: 'pending',
        attempts: 0,
        ...more,
      });
      world.loop.notice('mail');
      await settle();
    },
    pass: (ms) => clock.advance(ms),
    async answer(error) {
      for (const call of calls.splice(0)) error ? call.reject(new Error(error)) : call.resolve('Done.');
      await settle();
    },
    states: () => rows.map(({ state }) => state),
    heard: () => mailIn(world.agent.heard),
  });
}
