import { expect, test } from 'vitest';
import { OwnTexts } from '../src/session/own-texts.ts';

test('an interrupt may bring back a prompt that the record shows as answered, or one that another followed', () => {
  const own = new OwnTexts();
  own.add('long ago', 0);
  own.answered(10);
  own.add('answered', 60_000);
  own.answered(60_010);
  own.add('followed', 60_020);
  own.add('latest', 60_030);
  expect(own.candidates).toEqual(['latest']);
  own.interruptedAt = 60_025;
  expect(own.candidates).toEqual(['answered', 'followed', 'latest']);
});

test('a prompt that was interrupted is remembered through any later mail, and that mail is not', () => {
  const own = new OwnTexts();
  own.add('interrupted', 0);
  own.interruptedAt = 5;
  own.answered(10);
  for (let minute = 1; minute < 100; minute++) own.add(`minute ${minute}`, minute * 60_000);
  expect(own.candidates).toEqual(['interrupted', 'minute 99']);
  own.clear();
  expect(own.candidates).toEqual([]);
});
