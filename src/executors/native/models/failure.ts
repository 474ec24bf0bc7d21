import type { APICallError } from '@ai-sdk/provider';
import { URL_PASSWORD } from '../../../sandbox/credential-values.ts';
import { ChimeraError, executorError, systemCode } from '../../../platform/errors.ts';
import { sentence } from '../../../platform/sentence.ts';
import { PROVIDERS } from '../providers.ts';
import type { Model } from './choice.ts';

const MAX_ATTEMPTS = 5;
// A server that is not there is more often off than restarting.
const MAX_CONNECTION_ATTEMPTS = 3;
const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 120_000;
const OVERFLOW =
  /context[ _](length|window|size)|prompt is too long|too many (input )?tokens|exceeds the maximum number of tokens/i;
const REASONING = /signature|thinking.{0,3} block|encrypted.content|reasoning.details|of type 'reasoning'/i;
const CERTIFICATE = /CERT|^UNABLE_TO_VERIFY/;

/** What the AI SDK throws, and what it reports inside a stream, share these fields. */
type Failure = Partial<
  Pick<APICallError, 'message' | 'statusCode' | 'isRetryable' | 'responseHeaders' | 'responseBody' | 'cause'>
>;

function requestedDelayMs({ responseHeaders: headers = {}, responseBody = '' }: Failure): number | undefined {
  const after = headers['retry-after'] ?? '';
  return [
    Number.parseFloat(headers['retry-after-ms'] ?? ''),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    // Google puts it in the body.
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(responseBody)?.[1]) * 1000,
  ].find((ms) => ms >= 0);
}

/** How long to wait after a failed attempt (the first is 1); null when it is no use trying again. */
export function retryDelayMs(error: unknown, attempt: number): number | null {
  const failure = Object(error) as Failure;
  const attempts = isUnreachable(failure) ? MAX_CONNECTION_ATTEMPTS : MAX_ATTEMPTS;
  if (error instanceof ChimeraError || attempt >= attempts || isOverflow(failure)) return null;
  if (CERTIFICATE.test(codeOf(failure))) return null;
  // A stream that breaks has status 200, or none, and is worth another try.
  if ((failure.statusCode ?? 0) >= 300 && !failure.isRetryable) return null;
  const delay = requestedDelayMs(failure) ?? FIRST_DELAY_MS * 2 ** (attempt - 1) * (1 + Math.random() / 4);
  return delay > MAX_DELAY_MS ? null : delay;
}

const codeOf = (failure: Failure) => systemCode(failure) ?? systemCode(failure.cause) ?? '';

const isUnreachable = (failure: Failure) =>
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ERR_PROXY_\w+)$/.test(codeOf(failure));

const isOverflow = ({ statusCode, message = '' }: Failure) =>
  statusCode === 413 || (statusCode !== 429 && OVERFLOW.test(message));

export function describeFailure(model: Model, error: unknown): ChimeraError {
  if (error instanceof ChimeraError) return error;
  const failure = Object(error) as Failure;
  const { statusCode: status = 0, message = String(error) } = failure;
  const said = (message || failure.responseBody || systemCode(error) || 'no reason given')
    .slice(0, 500)
    .replace(URL_PASSWORD, '')
    .replace(/\.$/, '');
  const fail = (code: string, fix: string) =>
    executorError(
      code,
      status >= 300
        ? sentence`${model.id} answered ${status}: ${said}.`
        : sentence`${model.id} failed: ${said}.`,
      fix,
    );
  const local = model.provider === 'local';

  if (isOverflow(failure))
    return fail(
      'context_overflow',
      'Lower context_budget, shorten the message, or start a new conversation.',
    );
  if (status === 401 || status === 403 || /API key not valid/i.test(said))
    return fail(
      'model_auth',
      sentence`Check ${local ? 'CHIMERA_LOCAL_API_KEY' : PROVIDERS[model.provider].variables[0]}.`,
    );
  if (status === 407) return fail('model_unreachable', 'Check the login in HTTPS_PROXY.');
  if (status === 404)
    return fail('model_not_found', "Check the model's name, and the base URL if you set one.");
  if (status === 429) {
    const seconds = Math.ceil((requestedDelayMs(failure) ?? 60_000) / 1000);
    return fail(
      'rate_limited',
      sentence`Continue the conversation in ${seconds} s, or check your quota with the provider.`,
    );
  }
  if (status >= 500)
    return fail('provider_down', 'Continue the conversation later, or choose another model.');
  if (status === 400 && REASONING.test(message))
    return fail('reasoning_refused', 'Start a new conversation.');
  if (status >= 400)
    return fail('model_refused_request', "Check the provider's message, or choose another model.");
  if (status >= 300)
    return fail('model_unreachable', 'The server redirects. Set the base URL to where it leads.');
  if (CERTIFICATE.test(codeOf(failure)))
    return fail(
      'model_unreachable',
      'If your network has its own certificate authority, name its file in NODE_EXTRA_CA_CERTS.',
    );
  if (isUnreachable(failure))
    return fail(
      'model_unreachable',
      local
        ? 'Start the server, or correct CHIMERA_LOCAL_URL.'
        : 'Check the network, the base URL and HTTPS_PROXY.',
    );
  return fail('broken_stream', 'Check the connection to the provider, then continue the conversation.');
}
