import type { FileDiff, FileVersion } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { shownName } from '../ui/direction-overrides.ts';

const asFile = (version: FileVersion | null) => (version?.type === 'file' ? version : undefined);
const isExecutable = (mode: number) => (mode & 0o111) !== 0;

const describeKind = (version: FileVersion | null) =>
  version?.type === 'link'
    ? t('review.link', { target: shownName(version.target) })
    : t(version ? 'review.plainFile' : 'review.absent');

const describeMode = (mode: number) =>
  mode.toString(8).padStart(3, '0') + (isExecutable(mode) ? ` (${t('review.executable')})` : '');

const describeEnds = (ends: string) => (ends === 'mixed' ? t('review.mixed') : ends.toUpperCase());

export const hasLink = ({ before, after }: FileDiff) => before?.type === 'link' || after?.type === 'link';

export function lineEndsDiffer({ before, after }: FileDiff) {
  const [was, is] = [asFile(before)?.line_ends, asFile(after)?.line_ends];
  return !!was && !!is && (was !== is || is === 'mixed');
}

/** What changed about a file other than its lines: its name, then each side. */
export function factsOf(diff: FileDiff): string[][] {
  const [was, is] = [asFile(diff.before), asFile(diff.after)];
  const modes = was
    ? is && was.mode !== is.mode && [was.mode, is.mode]
    : is && isExecutable(is.mode) && [is.mode];
  return [
    hasLink(diff) && [t('review.kind'), describeKind(diff.before), describeKind(diff.after)],
    modes && [t('review.mode'), ...modes.map(describeMode)],
    lineEndsDiffer(diff) && [
      t('review.lineEnds'),
      ...new Set([was!.line_ends!, is!.line_ends!].map(describeEnds)),
    ],
  ].filter((fact) => !!fact);
}

export const FileFacts = ({ diff }: { diff: FileDiff }) => (
  <dl className="grid grid-cols-[auto_1fr] gap-x-4 gap-y-1 border-t px-3 py-2 text-xs empty:hidden">
    {factsOf(diff).map(([name, ...sides]) => (
      <div key={name} className="contents">
        <dt className="text-soft">{name}</dt>
        <dd className="font-mono wrap-anywhere whitespace-pre-wrap">{sides.join(' → ')}</dd>
      </div>
    ))}
  </dl>
);
