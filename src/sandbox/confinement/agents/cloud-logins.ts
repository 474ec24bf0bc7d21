// What an agent needs when the user has set it to reach its model through a cloud account.
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { inHome, inXdg } from '../home-folders.ts';
import type { ChildPolicy } from '../../policy.ts';
import { agentSettingsFiles, ownText } from './agent-settings.ts';

interface CloudLogin {
  variables: string[];
  /** Hidden from every other child. */
  paths: string[];
  hosts: string[];
}

export const GOOGLE_LOGIN_HOSTS = ['oauth2.googleapis.com', 'accounts.google.com', 'sts.googleapis.com'];

type Variables = Record<string, string | undefined>;

function bedrock(env: Variables): CloudLogin {
  const region = env.AWS_REGION ?? env.AWS_DEFAULT_REGION ?? 'us-east-1';
  const hasKey = env.AWS_BEARER_TOKEN_BEDROCK || env.CLAUDE_CODE_SKIP_BEDROCK_AUTH;
  const account = [
    'AWS_SECRET_ACCESS_KEY',
    'AWS_SESSION_TOKEN',
    'AWS_SHARED_CREDENTIALS_FILE',
    'AWS_CONFIG_FILE',
    'AWS_WEB_IDENTITY_TOKEN_FILE',
  ];
  return {
    variables: ['AWS_BEARER_TOKEN_BEDROCK', 'CLAUDE_CODE_SKIP_BEDROCK_AUTH', ...(hasKey ? [] : account)],
    paths: hasKey || env.AWS_SECRET_ACCESS_KEY ? [] : [inHome('.aws')],
    hosts: ['bedrock', 'bedrock-runtime', 'sts', 'oidc', 'portal.sso'].map(
      (name) => `${name}.${region}.amazonaws.com`,
    ),
  };
}

function vertex(env: Variables): CloudLogin {
  const regions = Object.keys(env).flatMap((name) =>
    /^(CLOUD_ML_REGION|GOOGLE_CLOUD_LOCATION|VERTEX_REGION_\w+)$/.test(name) ? `${env[name]}-` : [],
  );
  const defaultLogin = join(
    env.CLOUDSDK_CONFIG || inXdg('CONFIG', 'gcloud'),
    'application_default_credentials.json',
  );
  return {
    variables: ['GOOGLE_APPLICATION_CREDENTIALS', 'CLAUDE_CODE_SKIP_VERTEX_AUTH'],
    paths: env.GOOGLE_APPLICATION_CREDENTIALS || env.CLAUDE_CODE_SKIP_VERTEX_AUTH ? [] : [defaultLogin],
    hosts: [
      ...GOOGLE_LOGIN_HOSTS,
      ...['', 'us-east5-', ...regions].map((region) => `${region}aiplatform.googleapis.com`),
    ],
  };
}

const foundry = (env: Variables): CloudLogin => ({
  variables: [
    'ANTHROPIC_FOUNDRY_API_KEY',
    'CLAUDE_CODE_SKIP_FOUNDRY_AUTH',
    ...(env.ANTHROPIC_FOUNDRY_API_KEY ? [] : ['AZURE_CLIENT_SECRET']),
  ],
  paths: [],
  hosts: [`${env.ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com`, 'login.microsoftonline.com'],
});

/** By the user's variables and the agent's settings in the home folder. A project cannot switch one on. */
export function cloudLogin(policy: ChildPolicy): CloudLogin {
  const { agent } = policy;
  const settings =
    agent === 'claude' ? parse(ownText(agentSettingsFiles(agent)[0]!, policy))?.env : undefined;
  const env: Variables = { ...process.env, ...settings };
  const isOn = (name: string) => /^(1|true|yes|on)$/i.test(env[name] ?? '');
  if (agent === 'claude' && isOn('CLAUDE_CODE_USE_BEDROCK')) return bedrock(env);
  if (agent === 'claude' && isOn('CLAUDE_CODE_USE_FOUNDRY')) return foundry(env);
  if (
    (agent === 'claude' && isOn('CLAUDE_CODE_USE_VERTEX')) ||
    (agent === 'gemini' && isOn('GOOGLE_GENAI_USE_VERTEXAI'))
  )
    return vertex(env);
  // OpenCode gets the variables of the providers in its config.
  return {
    variables: [],
    paths: [],
    hosts: agent === 'opencode' ? [bedrock, vertex].flatMap((cloud) => cloud(env).hosts) : [],
  };
}
