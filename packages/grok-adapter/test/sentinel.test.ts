import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readComposer } from '../src/composer/read-composer.ts';
import { START, step } from '../src/sentinel/machine.ts';
import { candidates, withAnswer, withText } from '../src/sentinel/own-texts.ts';
import { SENTINEL } from '../src/sentinel/phrase.ts';
import { recordedStates } from './fixtures/screens.ts';

const SCREENS = recordedStates('1.0.41');
const frame = (name, more) => ({
  type: 'frame',
  screen: SCREENS.find((state) => state.name === name).screen,
  idle: true,
  keysWaiting: false,
  ...more,
});
const WAKE = { type: 'wake', text: SENTINEL };
const key = (keys) => ({ type: 'key', keys });
const on = (type, more) => ({ type, ...more });

/** Runs events through the machine. A number among them moves time on. */
function run(...events) {
  const effects = [];
  let [state, now] = [START, 0];
  for (const event of events) {
    if (typeof event === 'number') now += event;
    else {
      const [next, more] = step(state, event, now);
      state = next;
      effects.push(...more);
    }
  }
  return { state, effects, keys: effects.flatMap(({ keys }) => keys ?? []) };
}

test('the two stages wake the agent, and hand over the mail at the end of its turn', () => {
  const stageOne = [WAKE, frame('compact'), frame('compact sentinel')];
  const stageTwo = [on('turn-start'), on('stop-hook'), on('mail-taken', { mail: 'hello' }), on('turn-end')];
  expect(run(...stageOne, ...stageTwo)).toMatchObject({
    state: { phase: { name: 'idle' } },
    effects: [
      { type: 'hold-keys' },
      { type: 'type', keys: SENTINEL },
      { type: 'press', keys: '\r' },
      { type: 'woke', submitted: true },
      { type: 'take-mail' },
      { type: 'answer-hook', mail: 'hello' },
    ],
  });
});

test('a Stop hook outside a turn takes no mail', () =>
  expect(run(on('stop-hook')).effects).toEqual([{ type: 'answer-hook', mail: undefined }]));

test.each([
  ['a dialog is open', [WAKE, frame('command permission')], []],
  ['there is a draft', [WAKE, frame('three lines')], []],
  ['a key has not been drawn', [key('a'), 1000, WAKE, frame('compact')], []],
  ['a key is held back', [WAKE, frame('compact', { keysWaiting: true })], []],
  ['a turn is running', [on('turn-start'), WAKE, frame('compact')], []],
  ['a dialog opens after the keys', [WAKE, frame('compact'), frame('command permission')], [SENTINEL]],
  ['a turn begins after the keys', [WAKE, frame('compact'), on('turn-start')], [SENTINEL]],
  [
    'the records are not idle at the echo',
    [WAKE, frame('compact'), frame('compact sentinel', { idle: false })],
    [SENTINEL],
  ],
  ['the echo never comes', [WAKE, frame('compact'), frame('compact'), on('timeout')], [SENTINEL]],
])('there is no Enter if %s', (_, events, typed) => {
  const { keys, effects } = run(...events);
  expect([keys, effects.at(-1)]).toEqual([typed, { type: 'woke', submitted: false }]);
});

describe('our own text in the composer', () => {
  const submitted = [WAKE, frame('compact'), frame('compact sentinel')];
  const afterwards = (...events) => run(...submitted, ...events).keys.slice(2);

  test('is cleared after an interrupt brought it back', () =>
    expect(afterwards(on('turn-start'), key('\x03'), on('turn-end'), frame('compact sentinel'))).toEqual([
      '\x03',
    ]));
  test('is left while its turn may be starting', () =>
    expect(afterwards(100, frame('compact sentinel'))).toEqual([]));
  test("is not confused with the user's draft", () =>
    expect(afterwards(on('turn-start'), key('\x03'), on('turn-end'), frame('three lines'))).toEqual([]));

  test('may be a prompt that the record shows as answered, or one that another followed', () => {
    let own = withAnswer(withText({ answered: [] }, 'long ago', 0), 10);
    own = withAnswer(withText(own, 'answered', 60_000), 60_010);
    own = withText(withText(own, 'followed', 60_020), 'latest', 60_030);
    expect(candidates(own)).toEqual(['latest']);
    expect(candidates({ ...own, interruptedAt: 60_025 })).toEqual(['answered', 'followed', 'latest']);
  });

  test('that was interrupted is remembered through any later mail, and that mail is not', () => {
    let own = withAnswer({ ...withText({ answered: [] }, 'interrupted', 0), interruptedAt: 5 }, 10);
    for (let minute = 1; minute < 100; minute++) own = withText(own, `minute ${minute}`, minute * 60_000);
    expect(candidates(own)).toEqual(['interrupted', 'minute 99']);
  });
});

test('in any order of events, keys go only where a frame proves them safe, and the user gets the keyboard back', () => {
  const anyEvent = fc.oneof(
    fc.constantFrom(WAKE, WAKE, frame('compact'), frame('compact'), frame('compact sentinel')),
    fc.tuple(fc.constantFrom(...SCREENS), fc.boolean()).map(([{ name }, idle]) => frame(name, { idle })),
    fc.constantFrom(
      key('a'),
      key('\x03'),
      ...['drawn', 'timeout', 'turn-start', 'turn-end', 'stop-hook'].map((type) => on(type)),
    ),
  );
  let enters = 0;
  const property = fc.property(fc.array(fc.tuple(anyEvent, fc.nat(4000)), { minLength: 30 }), (events) => {
    let [state, now, holding] = [START, 0, false];
    for (const [event, pause] of [...events, [on('timeout'), 0]]) {
      now += pause;
      const [next, effects] = step(state, event, now);
      for (const { type, keys } of effects) {
        if (type === 'hold-keys' || type === 'woke') holding = type === 'hold-keys';
        if (type === 'type')
          expect([readComposer(event.screen).kind, event.idle, holding]).toEqual(['empty', true, true]);
        if (keys !== '\r') continue;
        enters++;
        expect([readComposer(event.screen).text, event.idle, holding]).toEqual([SENTINEL, true, true]);
      }
      state = next;
    }
    expect(holding).toBe(false);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
  expect(enters).toBeGreaterThan(0);
});
