import { HcomError, type Option } from 'hcom-grok/adapter';

export const BYPASS = '--dangerously-bypass-approvals-and-sandbox';

/** A config key, and its value as `-c` takes it. */
export type Setting = readonly [key: string, value: string];

/** The config keys that a flag stands for. The app-server takes nothing else. */
export function settingsOf({ name, values: [value = ''] }: Pick<Option, 'name' | 'values'>): Setting[] {
  const text = JSON.stringify(value);
  switch (name) {
    case '--config': {
      const [, key, rest] = /^\s*([^=]*[^=\s])\s*=(.*)$/s.exec(value) ?? [];
      if (key === undefined || rest === undefined)
        throw new HcomError('invalid', `-c ${text} sets nothing.`, { fix: 'Write it as key=value.' });
      return [[key, rest.trim()]];
    }
    case '--enable':
    case '--disable':
      return [[`features.${value}`, String(name === '--enable')]];
    case '--model':
      return [['model', text]];
    case '--sandbox':
      return [['sandbox_mode', text]];
    case '--ask-for-approval':
      return [['approval_policy', text]];
    case '--search':
      return [['web_search', '"live"']];
    case '--approve-for-me':
      return [
        ['sandbox_mode', '"workspace-write"'],
        ['approval_policy', '"on-request"'],
        ['approvals_reviewer', '"auto_review"'],
      ];
    case BYPASS:
      return [
        ['sandbox_mode', '"danger-full-access"'],
        ['approval_policy', '"never"'],
      ];
    default:
      return [];
  }
}

/** Whether a config key has a say in what the agent may do. */
export const isPermission = (key: string): boolean =>
  /^(?:sandbox_\w+|approval_policy|approvals_reviewer|default_permissions|permissions|network)(?:\.|$)/.test(
    key,
  );

/** Every setting, in the order to apply them: as in Codex, a flag of its own beats `-c`. */
export function allSettings(options: readonly Option[]): Setting[] {
  const dedicated = options.filter(({ name }) => name !== '--config');
  for (const key of ['sandbox_mode', 'approval_policy']) {
    const [first, second] = dedicated.filter((option) => settingsOf(option).some(([set]) => set === key));
    if (first && second)
      throw new HcomError('invalid', `${first.name} and ${second.name} both set ${key}.`, {
        fix: 'Give only one.',
      });
  }
  return [...options.filter(({ name }) => name === '--config'), ...dedicated].flatMap(settingsOf);
}
