import type { Host, Launch } from 'hcom-grok/adapter';
import * as v from 'valibot';
import type { ArgsPlan } from '../launch/plan.ts';
import type { AppServer } from '../server/app-server.ts';
import type { Link } from '../server/link.ts';
import { type Frame, HELLO, Opened, textInput } from '../server/protocol.ts';
import { readQuestion } from '../server/questions.ts';
import type { Driver } from './driver.ts';
import type { Client } from './terminal-client.ts';

/** Drives the app-server with no TUI. */
export async function headlessClient(
  launch: Launch,
  plan: ArgsPlan,
  server: AppServer,
  driver: Driver,
): Promise<Client> {
  const { origin, host } = launch;
  const link = await server.during('accepting a connection', server.connect());
  link.onFrame = (frame) =>
    frame.id === undefined ? driver.notice(frame) : void answer(frame, link, driver, host);
  await server.during('initializing', link.call('initialize', HELLO));
  link.send({ method: 'initialized' });

  const open = async () => {
    // A new thread takes the server's folder. Naming the folder could make Codex save it as trusted.
    const [method, asked] =
      origin.type === 'new'
        ? ['thread/start', { threadSource: 'user' }]
        : [`thread/${origin.type}`, { threadId: origin.sessionId, cwd: plan.cwd, excludeTurns: true }];
    await driver.follow(link, v.parse(Opened, await link.call(method, await driver.configure(link, asked))));
    if (!plan.prompt) return;
    const images = plan.prompt.images.map((path) => ({ type: 'localImage', path }));
    await driver.thread?.start([...images, textInput(plan.prompt.text)]);
  };
  await server.during('opening the conversation', open());
  return {
    exited: link.closed.then(() => server.stop()).then(() => server.exited),
    stop: async () => link.close(),
  };
}

async function answer(frame: Frame, link: Link, driver: Driver, host: Host): Promise<void> {
  const { id, method } = frame;
  const question = readQuestion(frame);
  if (!question)
    return link.send({ id, error: { code: -32601, message: `Nobody is here to answer ${method}.` } });
  if (driver.preapproves(question)) return link.send({ id, result: question.answer(true) });
  const over = driver.block(id, `wants permission: ${question.request.title}`);
  const allowed = await host.permit(question.request, over);
  if (!over.aborted) link.send({ id, result: question.answer(allowed) });
  driver.settle(id);
}
