import { transcriptReaders } from 'hcom-grok/adapter';
import { rowDecoder } from './records/decode.ts';

export const { parseTranscript, readTranscript } = transcriptReaders({
  decoder: rowDecoder,
  kind: 'the .jsonl file of a Claude Code session',
});
