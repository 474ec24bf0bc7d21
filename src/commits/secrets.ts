import { usageError } from '../platform/errors.ts';
import { isSecretFile } from '../platform/secret-files.ts';
import type { Mask } from '../sandbox/mask.ts';
import { type BlobChange, SUBMODULE } from './blobs.ts';
import type { Blob, Repository } from './repository.ts';

const holdsSecret = (mask: Mask, text: string) => mask.text(text) !== text;

/** Why a file's change must not leave this machine, if so. Lines that the file had before are not held against it. */
export async function secretIn(
  repository: Repository,
  mask: Mask,
  { path, before, after }: BlobChange & { path: string },
) {
  if (!after || after.mode === SUBMODULE) return null;
  if (isSecretFile(path)) return 'It is a secret file.';
  const lines = async (blob: Blob | null) =>
    blob && blob.mode !== SUBMODULE ? splitBytes(await repository.read(blob)) : [];
  const suspects = (await lines(after)).filter((line) => holdsSecret(mask, line));
  const known = new Set(suspects.length > 0 ? await lines(before) : []);
  return holdsSecret(mask, path) || suspects.some((line) => !known.has(line))
    ? 'It holds the value of a secret.'
    : null;
}

/** A whole file can be longer than a string may be. */
function splitBytes(bytes: Buffer) {
  const lines: string[] = [];
  for (let start = 0, end; start < bytes.length; start = end) {
    end = bytes.indexOf('\n', start) + 1 || bytes.length;
    lines.push(bytes.toString('utf8', start, end));
  }
  return lines;
}

/** For what the user typed: a message, a title or a branch. */
export function refuseUnsendable(mask: Mask, ...texts: (string | undefined)[]) {
  if (texts.some((text) => text?.includes('\0')))
    throw usageError('bad_text', 'A message or a name cannot hold a NUL character.', 'Take it out.');
  if (texts.some((text) => text && holdsSecret(mask, text)))
    throw usageError('secret_value', 'A message or a name holds the value of a secret.', 'Take it out.');
}
