import type { JsonRoutes } from '../model/scripted-model.ts';

const CLIENT = 'lab';
const USER = { user_id: 'lab-user', email: 'user@lab.invalid' };
const DAY_SECONDS = 86_400;

/** What Grok asks of its makers' service when it is logged in. */
export const accountRoutes = (issuer: string, window: number): JsonRoutes => ({
  '/v1/models': {
    data: [
      {
        id: 'scripted',
        model: 'scripted',
        api_backend: 'responses',
        context_window: window,
        auto_compact_threshold_percent: 85,
        supports_reasoning_effort: true,
      },
    ],
  },
  '/v1/settings': { allow_access: true },
  '/v1/user': { userId: USER.user_id, email: USER.email },
  '/.well-known/openid-configuration': {
    issuer,
    authorization_endpoint: `${issuer}/authorize`,
    token_endpoint: `${issuer}/token`,
  },
  '/token': { access_token: 'made-up', refresh_token: 'made-up', expires_in: DAY_SECONDS },
});

/** A made-up session, as `grok login` would save it. */
export const savedLogin = (issuer: string): object => ({
  [`${issuer}::${CLIENT}`]: {
    ...USER,
    key: 'made-up',
    auth_mode: 'oidc',
    create_time: new Date(),
    expires_at: new Date(Date.now() + DAY_SECONDS * 1000),
    refresh_token: 'made-up',
    oidc_issuer: issuer,
    oidc_client_id: CLIENT,
  },
});

export const loginEnv = (issuer: string): Record<string, string> => ({
  GROK_OIDC_CLIENT_ID: CLIENT,
  GROK_WS_URL: issuer.replace(/^http/, 'ws'),
  GROK_WS_ORIGIN: issuer,
});
