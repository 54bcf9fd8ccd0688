export * from '../packages/core/src/adapter.ts';
