import { AcpClient, type AcpOptions, HcomError } from 'hcom-grok/adapter';
import * as v from 'valibot';
import type { GrokLaunch } from '../launch/prepare.ts';
import type { SavedSession } from '../records/saved-session.ts';

const Handshake = v.object({ defaultAuthMethodId: v.picklist(['xai.api_key', 'cached_token']) });
const Forked = v.object({ newSessionId: v.string() });

/** Starts `grok agent stdio`, and logs in. */
export async function startStdioAgent(program: string, options: AcpOptions): Promise<AcpClient> {
  const client = await AcpClient.start(program, ['agent', '--no-leader', 'stdio'], options);
  try {
    // Any other method would open a browser.
    const login = v.safeParse(Handshake, client.info._meta);
    if (!login.success)
      throw new HcomError('launch', 'Grok wants a login.', { fix: 'Run `grok login`, or set XAI_API_KEY.' });
    const request = client.agent.request('authenticate', { methodId: login.output.defaultAuthMethodId });
    await client.phase('the login', request, options.signal);
    return client;
  } catch (error) {
    await client.stop();
    throw error;
  }
}

/** Copies a saved session into the launch's folder, and returns the copy's id. */
export async function forkSession(
  client: AcpClient,
  source: Pick<SavedSession, 'id' | 'cwd'>,
  { workFolder, signal }: GrokLaunch,
): Promise<string> {
  const params = { sourceSessionId: source.id, sourceCwd: source.cwd, newCwd: workFolder };
  const forked = await client.phase('the fork', client.agent.request('_x.ai/session/fork', params), signal);
  return v.parse(Forked, forked).newSessionId;
}
