import { createClient, signIn } from '../../client/index.ts';
import { receiveSentence } from '../i18n/server/say.ts';

const TOKEN_KEY = 'chimera.token';

const storedClient = () =>
  createClient({
    url: location.origin,
    token: localStorage.getItem(TOKEN_KEY) ?? '',
    onSentence: receiveSentence,
  });

export let api = storedClient();

/** Takes the one-time code out of the address and trades it. Gives the workspace that the link was made for. */
export async function acceptSignInLink() {
  const code = /^#sign-in=(.*)/.exec(location.hash)?.[1];
  if (code === undefined) return undefined;
  history.replaceState(null, '', '/');
  const { token, workspace } = await signIn(location.origin, code);
  localStorage.setItem(TOKEN_KEY, token);
  api = storedClient();
  return workspace;
}
