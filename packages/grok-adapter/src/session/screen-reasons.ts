import type { Screen } from 'hcom-grok/adapter';
import { findInputArea } from '../composer/input-area.ts';
import type { Card } from '../composer/read-card.ts';

const DIALOGS = {
  trust: 'Grok asks whether to trust the folder',
  login: 'Grok wants a login',
  question: 'the agent has asked the user a question',
  plan: 'a plan waits for approval',
};

export const dialogReason = (card: Card): string =>
  card.kind === 'permission' ? `wants permission: ${card.title}` : DIALOGS[card.kind];

export const UNATTENDED_FIXES = {
  trust: `${DIALOGS.trust}. Answer that once in a terminal, or pass --trust`,
  login: `${DIALOGS.login}. Run \`grok login\`, or set XAI_API_KEY`,
};

/** The session picker or the dashboard, from which the user can go to another session. */
export const showsSessionChooser = ({ rows }: Screen): boolean =>
  rows.some((row) => /─ Resume session ─|Enter:(create|open)\b|Ctrl\+\\:dashboard/.test(row));

export const REWINDING = 'the user is rewinding the conversation';

/** With no composer in view, the words cannot be part of the conversation. */
export const showsRewind = (screen: Screen): boolean =>
  screen.rows.some((row) => /^\W*Rewind (to which turn\?|conversation to )/.test(row)) &&
  !findInputArea(screen);
