import { hash } from 'node:crypto';

import { checkFileAccess } from '../../../sandbox/file-rules.ts';
import { MASKED } from '../../../sandbox/mask.ts';
import { workspacePath } from '../../../platform/paths.ts';
import { statIfPresent } from '../../../platform/real-path.ts';
import { isSecretFile } from '../../../platform/secret-files.ts';
import { unifiedPatch } from '../../../platform/text/unified-patch.ts';
import { decodeText, encodeText, type TextFile } from '../text-file.ts';
import type { Turn } from '../turn.ts';
import { absolutePath, type Action, shownPath } from './tool.ts';

const MAX_FILE_BYTES = 64 * 2 ** 20;
/** A change is worked out and shown line by line, at many times a short line's own size. */
const MAX_CHANGED_FILE_LINES = 1_000_000;

/** null for a missing file. */
export async function readBytes(turn: Turn, path: string): Promise<Buffer | null> {
  const stat = statIfPresent(path);
  if (stat?.isDirectory()) throw new Error(`${shownPath(turn, path)} is a folder. Use list_files.`);
  if (stat && stat.size > MAX_FILE_BYTES)
    throw new Error(
      `${shownPath(turn, path)} has ${stat.size} bytes; the file tools take ${MAX_FILE_BYTES}. Use search.`,
    );
  return turn.host.readFile(path);
}

const digest = (bytes: Buffer | null) => (bytes ? hash('sha256', bytes, 'base64') : 'missing');

export const noteSeen = (turn: Turn, path: string, bytes: Buffer) => turn.seen.set(path, digest(bytes));

/** The write that replaces a file's text with `revise(old)`, in the same encoding. `old` is null for a new file. */
export async function prepareChange(
  turn: Turn,
  verb: string,
  given: string,
  revise: (old: TextFile | null) => string,
): Promise<Action> {
  const { host, input } = turn;
  const path = absolutePath(turn, given);
  const name = workspacePath(input.workspace, path);
  const request = { title: `${verb} ${name}`, kind: 'edit' as const, paths: [path] };
  const access = checkFileAccess(input.policy, path, 'write');
  // The gate refuses it too, and records a refused write. Reading first would record a refused read.
  if (!access.allowed) return { ...request, run: () => Promise.reject(new Error(access.reason)) };

  const changed = () => new Error(`${given} has changed since you read it. Read it again.`);
  const before = await readBytes(turn, path);
  if (before && turn.seen.has(path) && turn.seen.get(path) !== digest(before)) throw changed();
  const old = before && decodeText(before);
  if (old && old.text.split('\n', MAX_CHANGED_FILE_LINES + 2).length > MAX_CHANGED_FILE_LINES + 1)
    throw new Error(
      `${given} has more than ${MAX_CHANGED_FILE_LINES} lines. Change it with a shell command.`,
    );
  const text = revise(old);
  if (old && repeatsMask(turn, old.text, text))
    throw new Error(
      `That would replace a secret in ${given} with its mask. Use edit_file on the other lines.`,
    );
  const after = encodeText({ encoding: 'utf8', bom: false, ...old, text });
  const patch = isSecretFile(path) ? undefined : unifiedPatch(name, before && (old?.text ?? ''), text);

  return {
    ...request,
    edits: patch ? [{ path: name, patch }] : undefined,
    async run() {
      // A person may have taken minutes to answer, with the file open in an editor.
      if (digest(await readBytes(turn, path)) !== digest(before)) throw changed();
      await host.writeFile(path, after);
      noteSeen(turn, path, after);
      if (patch) host.emit({ event: 'edit', data: { path: name, patch } });
      return `${before ? 'Changed' : 'Created'} ${given}.`;
    },
  };
}

/** The model sees secrets masked, and would write the masks back in their place. */
function repeatsMask({ host }: Turn, old: string, text: string): boolean {
  return text.split(MASKED).length > old.split(MASKED).length && host.mask(old) !== old;
}
