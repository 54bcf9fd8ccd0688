// A small ACP agent for unit tests. Its argument is JSON with its habits; a line `do: STEP` in mail is its script.
// It runs as plain JavaScript, so it has no annotations.
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const habits = JSON.parse(process.argv[2] ?? '{}');
const waiting = new Map();
let sessionId = '';
let cancel = () => {};
let isOpen = false;

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const update = (body, id = sessionId) =>
  send({ method: 'session/update', params: { sessionId: id, update: body } });
const chunk = (kind, text) => ({ sessionUpdate: `${kind}_chunk`, content: { type: 'text', text } });
const keep = (body) => appendFileSync(`${sessionId}.history`, `${JSON.stringify(body)}\n`);
const refuse = (code, message) => Promise.reject({ code, message });
const lines = (file) => readFileSync(file, 'utf8').trim().split('\n').map(JSON.parse);

function say(...texts) {
  for (const text of texts) update(chunk('agent_message', text));
  keep(chunk('agent_message', texts.join('')));
}

const STEPS = {
  say: (text) => say(...text.split('|')),
  think: (text) => update(chunk('agent_thought', text)),
  print: (text) => update(chunk('agent_message', text)),
  subagent: (text) => update(chunk('agent_message', text), 'another'),
  update: (json) => update(JSON.parse(json)),
  fail: (message) => refuse(-32603, message),
  hang: () => new Promise((_, reject) => (cancel = () => reject({ result: { stopReason: 'end_turn' } }))),
  die: () => process.exit(3),
  stop: (stopReason) => Promise.reject({ result: { stopReason } }),
  async permit(json) {
    const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({
      kind,
      name: kind,
      optionId: kind,
    }));
    const toolCall = { toolCallId: 'call', ...JSON.parse(json) };
    send({ id: 'permit', method: 'session/request_permission', params: { sessionId, toolCall, options } });
    const { outcome } = await new Promise((resolve) => waiting.set('permit', resolve));
    say(outcome.optionId ?? outcome.outcome);
  },
  sleep() {
    update({ sessionUpdate: 'tool_call', toolCallId: 'call', title: 'sleep', kind: 'execute' });
    writeFileSync('command.pid', String(spawn('sleep', ['60'], { detached: true, stdio: 'ignore' }).pid));
    return STEPS.hang();
  },
};

const METHODS = {
  initialize: () => ({
    protocolVersion: habits.protocolVersion ?? 1,
    authMethods: habits.authMethods?.map((id) => ({ id, name: id })),
    agentInfo: { name: habits.name ?? 'fake', version: '1' },
    agentCapabilities: { loadSession: !habits.cannotLoad, sessionCapabilities: { close: {} } },
  }),
  authenticate({ methodId }) {
    writeFileSync('login', methodId);
    habits.wantsLogin = false;
    return {};
  },
  'session/new'() {
    if (habits.wantsLogin) return refuse(-32000, 'Authentication required');
    if (habits.stalls) return new Promise(() => writeFileSync('stalled', ''));
    sessionId = `session-${crypto.randomUUID()}`;
    isOpen = true;
    return { sessionId };
  },
  'session/load'(params) {
    ({ sessionId } = params);
    if (isOpen) return refuse(-32602, 'Already loaded');
    if (!existsSync(`${sessionId}.history`)) return refuse(-32002, 'No such session');
    for (const body of lines(`${sessionId}.history`)) update(body);
    isOpen = true;
    return {};
  },
  'session/close'() {
    isOpen = false;
    return {};
  },
  'session/cancel': () => cancel(),
  async 'session/prompt'({ prompt: [{ text }] }) {
    appendFileSync('prompts', `${JSON.stringify(text)}\n`);
    update(chunk('user_message', text));
    // A script runs once, so that mail which is sent again gets a plain answer.
    const script = [...text.matchAll(/^do: (\w+) ?(.*)$/gm)];
    const body = text.slice(text.lastIndexOf('<hcom id='));
    const isNew = lines('prompts').filter((prompt) => prompt.endsWith(body)).length === 1;
    const steps = isNew && script.length > 0 ? script : [['', 'say', 'Done.']];
    if (!habits.dropsFailures || steps.some(([, step]) => step === 'say')) keep(chunk('user_message', text));
    for (const [, step, argument] of steps) await STEPS[step](argument);
    return { stopReason: 'end_turn' };
  },
};

writeFileSync('agent.json', JSON.stringify({ pid: process.pid, args: process.argv.slice(3) }));
console.error('Starting up.');
console.log('A banner, which is not JSON.');
createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) return waiting.get(id)?.(result);
  const reply = await (async () => METHODS[method](params))().then(
    (result) => ({ result }),
    (error) => (error.result ? error : { error }),
  );
  if (id !== undefined) send({ id, ...reply });
});
