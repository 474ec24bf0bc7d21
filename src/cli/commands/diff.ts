import { isUtf8 } from 'node:buffer';
import { buffer } from 'node:stream/consumers';
import { usageError } from '../../platform/errors.ts';
import { joined, listing, pathItems } from '../../turns/report/section.ts';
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
}

export const diff = (turn: string | undefined, flags: DiffFlags) =>
  withApp(flags, async ({ app, workspace }) => {
    const turnId = app.findTurn(turn, workspace);
    const { includeIgnored, includeSecrets } = flags;
    const { patch, omitted } = await app.patch(turnId, { includeIgnored, includeSecrets });
    if (flags.json) {
      const bytes = await buffer(limited(patch));
      const encoding = isUtf8(bytes) ? 'utf8' : 'base64';
      await printLongJson({ turn_id: turnId, patch: bytes.toString(encoding), encoding, omitted });
    } else {
      await printPatch(out, patch);
    }
    const reasons = new Set(omitted.map(({ reason }) => reason));
    const hint = joined(
      (reasons.has('ignored') || reasons.has('secret')) &&
        '--include-ignored and --include-secrets add such files',
      reasons.has('large') && 'a patch holds no file over 256 MiB',
    );
    printSections(
      err,
      listing('Left out', 'warn', hint, pathItems(omitted)),
      err.stream.isTTY ? 20 : Infinity,
    );
    return EXIT.done;
  });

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
