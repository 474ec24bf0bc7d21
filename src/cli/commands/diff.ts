import { isUtf8 } from 'node:buffer';
import { buffer } from 'node:stream/consumers';
import type { PathReason } from '../../contract/error.ts';
import { usageError } from '../../platform/errors.ts';
import type { App } from '../../runtime/app.ts';
import { omittedSection } from '../../turns/report/omitted.ts';
import { changesSection } from '../../turns/report/receipt.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { err, out, printLongJson } from '../output.ts';
import { printPatch } from '../render/patch.ts';
import { printSections } from '../render/sections.ts';
import { withApp } from '../with-app.ts';

const MAX_JSON_PATCH_BYTES = 256 << 20;

interface DiffFlags extends Flags {
  includeIgnored?: boolean;
  includeSecrets?: boolean;
  session?: string;
  all?: boolean;
  stat?: boolean;
}

export const diff = (turn: string | undefined, flags: DiffFlags) =>
  withApp(flags, async ({ app, workspace }) => {
    const { includeIgnored, includeSecrets, all } = flags;
    const { subject, named } = await subjectFrom(app, workspace, turn, flags.session);
    const { patch, omitted } = await app.patch(subject, { includeIgnored, includeSecrets, all });
    if (flags.stat) {
      const changes = await app.changes(subject, { all });
      if (flags.json) await printLongJson({ ...named, changes, omitted: omitted.filter(isUnlisted) });
      else printSections(out, [changesSection({ changes, executor: 'command' }, true)], Infinity);
    } else if (flags.json) {
      const bytes = await buffer(limited(patch));
      const encoding = isUtf8(bytes) ? 'utf8' : 'base64';
      await printLongJson({ ...named, patch: bytes.toString(encoding), encoding, omitted });
    } else {
      await printPatch(out, patch);
    }
    printSections(
      err,
      omittedSection(flags.stat ? omitted.filter(isUnlisted) : omitted, { withOptions: true }),
      err.stream.isTTY ? 20 : Infinity,
    );
    return EXIT.done;
  });

/** What the command line names, and the ids that say so in JSON. `turn_id` is the last turn of it. */
async function subjectFrom(
  app: App,
  workspace: string,
  turn: string | undefined,
  session: string | undefined,
) {
  if (session !== undefined) {
    if (turn !== undefined)
      throw usageError('bad_usage', 'A turn and --session were both given.', 'Give one of them.');
    const { id, last_turn_id } = app.findSession(session);
    return { subject: { session: id }, named: { turn_id: last_turn_id, session_id: id } };
  }
  const [, first, last] = /^(.*?)\.\.(.*)$/s.exec(turn ?? '') ?? [];
  if (first === undefined) {
    const turnId = app.findTurn(turn, workspace);
    return { subject: turnId, named: { turn_id: turnId } };
  }
  const [from, to] = [app.findTurn(first, workspace), app.findTurn(last || undefined, workspace)];
  return { subject: { from, to }, named: { turn_id: to, from_turn_id: from } };
}

/** A list of files also has those whose content a patch leaves out. */
const isUnlisted = ({ reason }: PathReason) => ['others', 'undone', 'expired'].includes(reason);

async function* limited(patch: AsyncIterable<Uint8Array>) {
  let bytes = 0;
  for await (const chunk of patch) {
    if ((bytes += chunk.length) > MAX_JSON_PATCH_BYTES)
      throw usageError(
        'patch_too_large',
        'The patch is over 256 MiB, too large for one JSON text.',
        'Leave out --json.',
      );
    yield chunk;
  }
}
