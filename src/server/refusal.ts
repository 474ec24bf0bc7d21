import type { ErrorInfo } from '../contract/error.ts';
import { ChimeraError, type ErrorKind, toChimeraError } from '../platform/errors.ts';
import { withSentences } from '../platform/sentence.ts';

const STATUS: Record<ErrorKind, number> = {
  usage: 400,
  not_found: 404,
  busy: 409,
  incomplete: 409,
  executor: 424,
  internal: 500,
  cancelled: 503,
};

/** An error that only HTTP has. */
export class Refusal extends ChimeraError {
  readonly status: number;

  constructor(status: number, info: ErrorInfo) {
    super('usage', info);
    this.status = status;
  }
}

export function errorResponse(cause: unknown): Response {
  const error = toChimeraError(cause);
  if (error.kind === 'internal') console.error(cause);
  const status = error instanceof Refusal ? error.status : STATUS[error.kind];
  const headers: Record<string, string> = status === 401 ? { 'www-authenticate': 'Bearer' } : {};
  return Response.json(withSentences({ error: error.info }), { status, headers });
}
