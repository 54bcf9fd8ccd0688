import { transcriptReaders } from 'hcom-grok/adapter';
import { rolloutDecoder } from './records/decode.ts';
import { scanInherited, scanRollout } from './records/rollouts.ts';

/** For a fork, `parseTranscript` gives its own part alone, and `readTranscript` begins with what it inherits. */
export const { parseTranscript, readTranscript } = transcriptReaders({
  decoder: rolloutDecoder,
  kind: "a rollout in Codex's sessions folder",
  scan: (file, visit) => scanInherited(file, visit).then(() => scanRollout(file, visit)),
});
