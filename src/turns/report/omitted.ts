import type { PathReason } from '../../contract/error.ts';
import { joined, listing, pathItems } from './section.ts';

const WORDS: Record<string, string> = {
  others: "someone else's change",
  uncovered: 'not in the snapshot',
  expired: 'its turn has expired',
};

/** What a patch leaves out, and the options that add it. */
export function omittedSection(omitted: PathReason[], { withOptions = false } = {}) {
  const reasons = new Set(withOptions ? omitted.map(({ reason }) => reason) : []);
  const hint = joined(
    (reasons.has('ignored') || reasons.has('secret')) &&
      '--include-ignored and --include-secrets add such files',
    reasons.has('others') && '--all adds what others changed',
    reasons.has('large') && 'a patch holds no file over 256 MiB',
  );
  return listing(
    'Left out',
    'warn',
    hint,
    pathItems(omitted.map(({ path, reason }) => ({ path, reason: WORDS[reason] ?? reason }))),
  );
}
