import type { ErrorInfo } from '../contract/error.ts';
import { type DatabaseError, isDamagedDatabase, isDiskFull, isUnwritableDatabase } from './sqlite-errors.ts';
import { sentence } from './sentence.ts';

/** Decides the exit code and the HTTP status. */
export type ErrorKind = 'usage' | 'not_found' | 'executor' | 'incomplete' | 'busy' | 'cancelled' | 'internal';

export class ChimeraError extends Error {
  readonly kind: ErrorKind;
  readonly code: string;
  readonly fix: string;

  constructor(kind: ErrorKind, { code, message, fix }: ErrorInfo, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
    this.code = code;
    this.fix = fix;
  }

  get info(): ErrorInfo {
    return { code: this.code, message: this.message, fix: this.fix };
  }
}

export const usageError = (code: string, message: string, fix: string) =>
  new ChimeraError('usage', { code, message, fix });

export const notFound = (code: string, message: string, fix: string) =>
  new ChimeraError('not_found', { code, message, fix });

export const executorError = (code: string, message: string, fix: string) =>
  new ChimeraError('executor', { code, message, fix });

export const errorMessage = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** The `ENOENT` of a system error. */
export const systemCode = (error: unknown) => (error as NodeJS.ErrnoException | undefined)?.code;

export const MAKE_WRITABLE = 'Make it writable, or set CHIMERA_HOME to another folder.';

export function toChimeraError(error: unknown): ChimeraError {
  if (error instanceof ChimeraError) return error;
  const message = errorMessage(error);
  const wrap = (kind: ErrorKind, code: string, fix: string) =>
    new ChimeraError(kind, { code, message, fix }, { cause: error });
  if (error instanceof Error && error.name === 'AbortError')
    return new ChimeraError(
      'cancelled',
      { code: 'cancelled', message: 'It was stopped before it had ended.', fix: 'Run it again.' },
      { cause: error },
    );
  const { file } = (error ?? {}) as DatabaseError;
  const ofFile = (code: string, problem: string, fix: string) =>
    new ChimeraError('usage', { code, message: sentence`${file} ${problem}.`, fix }, { cause: error });
  if (isDiskFull(error) || message.includes('disk is full')) {
    const fix = 'Free some space (`chimera gc` frees old turns), then try again.';
    return file
      ? ofFile('disk_full', sentence`cannot be written: the disk is full`, fix)
      : wrap('usage', 'disk_full', fix);
  }
  if (file && isDamagedDatabase(error)) {
    const fix =
      "Keep the file: `sqlite3 FILE .recover` can rebuild it, and your projects' files are not affected. To work meanwhile, set CHIMERA_HOME to another folder.";
    return ofFile('bad_state', sentence`is damaged: ${message}`, fix);
  }
  if (file && isUnwritableDatabase(error))
    return ofFile('bad_state', sentence`cannot be opened: ${message}`, MAKE_WRITABLE);
  return wrap(
    'internal',
    'internal',
    'Try again. If it repeats, report it with the output of `chimera doctor`.',
  );
}
