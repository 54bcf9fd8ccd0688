import type { MemberInfo, Usage } from 'hcom-grok';
import { compact, plural, table } from './text.ts';

export const MEMBER_HEADINGS = ['NAME', 'TOOL', 'STATUS', 'ROUTE', 'MAIL', 'TOKENS', 'NOTE'];

export function memberCells(member: MemberInfo): string[] {
  const { name, tag, tool, status, route, pending, parked, usage, reason, routeReason } = member;
  const tokens = usage.inputTokens + usage.outputTokens;
  return [
    tag ? `${name} @${tag}` : name,
    tool ?? '-',
    status,
    route ?? '-',
    parked > 0 ? `${pending} (${parked} parked)` : String(pending || '-'),
    tokens > 0 ? compact(tokens) : '-',
    reason ?? (status === 'stopped' ? null : routeReason) ?? '',
  ];
}

export function totalTokens(members: readonly MemberInfo[]): string {
  const sum = (kind: keyof Usage) => compact(members.reduce((total, { usage }) => total + usage[kind], 0));
  return `${sum('inputTokens')} tokens in, ${sum('outputTokens')} out`;
}

/** Takes every member, so that it can mention mail that waits for the members which it does not list. */
export function formatMembers(members: readonly MemberInfo[], { all = false }): string {
  const shown = members.filter(({ status }) => all || status !== 'stopped');
  const lines =
    shown.length > 0
      ? [
          ...table([MEMBER_HEADINGS, ...shown.map(memberCells)]),
          '',
          `${plural(shown.length, 'member')}, ${totalTokens(shown)}`,
        ]
      : ['Nobody is running. Start an agent with `hcom-grok grok`.'];
  const away = members.filter((member) => member.pending > 0 && !shown.includes(member));
  if (away.length > 0)
    lines.push(`Mail waits for ${away.map(({ name, pending }) => `${name} (${pending})`).join(', ')}.`);
  return lines.join('\n');
}
