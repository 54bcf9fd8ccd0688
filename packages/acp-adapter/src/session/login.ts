import { type AcpClient, HcomError } from 'hcom-grok/adapter';
import * as v from 'valibot';

const WantsLogin = v.object({ cause: v.object({ code: v.literal(-32000) }) });
const SIGN_IN = 'It wants a login: run it once in a terminal and sign in, or set its API key.';

export const wantsLogin = (error: unknown): error is HcomError =>
  error instanceof HcomError && v.is(WantsLogin, error);

/**
 * Opens a session, and if the agent wants a login first, authenticates and opens it again. Among several methods
 * it never guesses: one may open a browser, and another replace the user's saved login.
 */
export async function withLogin(
  client: AcpClient,
  chosen: string | undefined,
  signal: AbortSignal,
  open: () => Promise<void>,
): Promise<void> {
  // A method of the type `terminal` is a program for a person to run.
  const methods = (client.info.authMethods ?? []).flatMap((method) =>
    'type' in method && method.type === 'terminal' ? [] : method.id,
  );
  if (chosen !== undefined && !methods.includes(chosen))
    throw new HcomError('invalid', `The agent has no login method ${JSON.stringify(chosen)}.`, {
      fix: methods.length > 0 ? `Use ${methods.join(', ')}.` : 'Leave it out.',
    });
  const methodId = chosen ?? (methods.length === 1 ? methods[0] : undefined);
  try {
    await open().catch(async (error) => {
      if (!wantsLogin(error) || methodId === undefined) throw error;
      await client.phase('the login', client.agent.request('authenticate', { methodId }), signal);
      await open();
    });
  } catch (error) {
    if (!wantsLogin(error)) throw error;
    const choice =
      methods.length > 1
        ? ` Or choose one of ${methods.join(', ')} with --auth-method (\`authMethod\` in the SDK).`
        : '';
    throw new HcomError('launch', error.problem, { fix: SIGN_IN + choice, cause: error });
  }
}
