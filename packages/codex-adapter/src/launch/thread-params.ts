import { delimiter } from 'node:path';
import { type Env, SHELL_STARTUP_VARIABLES } from 'hcom-grok/adapter';
import * as v from 'valibot';
import type { ServerConfig, ThreadParams } from '../server/protocol.ts';
import { expand, merge, type Table, yieldTo } from './table.ts';

/** What every thread of one launch gets. */
export interface ThreadSetup {
  profile: Table;
  /** The settings on the user's command line. */
  flags: Table;
  /** To be writable wherever the workspace is. */
  folders: readonly string[];
  primer: string;
  env: Env;
}

export interface ThreadPlace {
  cwd: string;
  config: ServerConfig;
  /** The person has picked permissions in the TUI since the launch. */
  personChose: boolean;
}

/** What Codex's own models have. Others get 10,000 bytes, which would cut a part that `read` prints. */
const TOOL_OUTPUT_TOKENS = 10_000;

const Extended = v.object({
  developer_instructions: v.nullish(v.string(), ''),
  tool_output_token_limit: v.nullish(v.number(), TOOL_OUTPUT_TOKENS),
  shell_environment_policy: v.nullish(
    v.object({ set: v.nullish(v.object({ PATH: v.optional(v.string()) })) }),
  ),
});

/** A request to start, resume or fork a thread, with the user's restrictions and our additions. */
export function threadParams(asked: ThreadParams, setup: ThreadSetup, place: ThreadPlace): ThreadParams {
  const projectLayers = place.config.layers.filter(
    (layer) => layer.name.type === 'project' && !layer.disabledReason,
  );
  // The server has the profile as flags, but its rightful place is below the project's config.
  const profile = yieldTo(setup.profile, merge(...projectLayers.map(({ config }) => config).reverse()));
  const chosen = merge(profile, setup.flags, expand(Object.entries(asked.config ?? {})));
  const current = v.parse(Extended, merge(place.config.config, chosen));
  const { PATH = '', HCOM_GROK_AGENT, HCOM_GROK_DIR } = setup.env;
  const ownPath = current.shell_environment_policy?.set?.PATH;
  const instructions = [asked.developerInstructions ?? current.developer_instructions, setup.primer];
  const roots = asked.runtimeWorkspaceRoots ?? [place.cwd];
  return {
    ...asked,
    ...(!place.personChose && permissions(profile, setup.flags)),
    developerInstructions: instructions.filter(Boolean).join('\n\n'),
    runtimeWorkspaceRoots: [...new Set([...roots, ...setup.folders])],
    config: merge(chosen, {
      tool_output_token_limit: current.tool_output_token_limit,
      // Commands run in a login shell, whose profile may reset PATH. Only what is set here outlasts that.
      shell_environment_policy: {
        set: {
          PATH: ownPath === undefined ? PATH : [PATH.split(delimiter)[0], ownPath].join(delimiter),
          HCOM_GROK_AGENT,
          HCOM_GROK_DIR,
          ...Object.fromEntries(SHELL_STARTUP_VARIABLES.map((name) => [name, setup.env[name]])),
        },
      },
    }),
  };
}

/**
 * Only a request's own fields beat what a saved session had. Those that stay undefined clear the TUI's, which
 * it works out before a folder is trusted and without the user's flags, so the server's config decides.
 */
function permissions(profile: Table, flags: Table): Table {
  const all = merge(profile, flags);
  const sandbox = 'sandbox_mode' in flags || 'default_permissions' in flags ? flags : profile;
  return {
    sandbox: sandbox.sandbox_mode,
    permissions: sandbox.sandbox_mode === undefined ? sandbox.default_permissions : undefined,
    approvalPolicy: all.approval_policy,
    approvalsReviewer: all.approvals_reviewer,
  };
}
