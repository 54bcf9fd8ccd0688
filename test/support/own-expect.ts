import { beforeEach, expect } from 'vitest';

// The imported `expect` forgets its test whenever a concurrent one ends, so its `poll` would fail only at times.
const { poll } = expect;
const refuse = () => {
  throw new Error("A concurrent test must poll with its context's expect.");
};

beforeEach(({ task }) => {
  expect.poll = task.concurrent ? refuse : poll;
});
