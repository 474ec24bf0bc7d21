import { exactLine, exactText } from '../../client/show-controls.ts';
import type { Permission } from '../../client/index.ts';
import { Patch } from '../code/code.tsx';
import { countLines, splitPatch, withoutEndMarks } from '../code/hunks.ts';
import { t } from '../i18n/language.ts';
import { FilePath, LineCounts } from '../ui/badges.tsx';
import { Output } from '../ui/output.tsx';
import { Scroller } from '../ui/scroller.tsx';
import { LazyMarkdown } from './lazy-markdown.tsx';

const BOX = 'max-h-[28vh] min-h-9 rounded-md border';
/** Past these, laying out each line would stall the page. */
const MAX_HIGHLIGHTED_PATCH = 50_000;
const MAX_NUMBERED_LINES = 1000;

/** Lines are numbered and counted: a wrapped line must not pass for two, nor one hide below the edge. */
function Command({ command, folder }: { command: string; folder?: string }) {
  const text = exactText(command).replace(/\n$/, '');
  const lines = text.split('\n');
  const facts = [
    lines.length > 1 && t('permission.lines', { count: lines.length }),
    folder && t('permission.folder', { folder: exactLine(folder) }),
  ].filter(Boolean);
  return (
    <>
      {lines.length > MAX_NUMBERED_LINES ? (
        <Output text={text} className={`max-h-[28vh]! ${BOX}`} />
      ) : (
        <Scroller className={`${BOX} bg-side px-3 py-2`}>
          <ol aria-label={t('permission.command')} className="font-mono text-xs text-ink">
            {lines.map((line, index) => (
              <li
                key={index}
                data-number={lines.length > 1 ? index + 1 : undefined}
                className="flex min-h-lh whitespace-pre-wrap wrap-anywhere before:shrink-0 before:text-soft data-number:before:w-8 data-number:before:content-[attr(data-number)]"
              >
                {line}
              </li>
            ))}
          </ol>
        </Scroller>
      )}
      {facts.length > 0 && <p className="text-xs wrap-anywhere text-soft">{facts.join(' · ')}</p>}
    </>
  );
}

function FileEdit({ path, patch }: { path: string; patch: string }) {
  const { added, removed, total } = countLines(splitPatch(patch));
  return (
    <div>
      <p className="flex items-center justify-between gap-2 px-3 py-1.5">
        <FilePath path={path} />
        <LineCounts added={added} removed={removed} />
      </p>
      {patch.length > MAX_HIGHLIGHTED_PATCH ? (
        <Output text={patch} className="max-h-none!" />
      ) : (
        total > 0 && <Patch patch={withoutEndMarks(patch)} />
      )}
    </div>
  );
}

/** What a permission request is about: a command as it will run, an edit as a diff, a plan as text. */
export function RequestDetail({ kind, detail, edits, folder }: Permission) {
  if (edits)
    return (
      <Scroller className={`${BOX} divide-y bg-card`}>
        {edits.map((edit, index) => (
          <FileEdit key={index} {...edit} />
        ))}
      </Scroller>
    );
  if (!detail) return null;
  if (kind === 'execute') return <Command command={detail} folder={folder} />;
  if (kind !== 'leave_plan') return <Output text={exactText(detail)} className={`max-h-[28vh]! ${BOX}`} />;
  return (
    <Scroller className={`${BOX} bg-card px-3 py-2`}>
      <LazyMarkdown text={detail} />
    </Scroller>
  );
}
