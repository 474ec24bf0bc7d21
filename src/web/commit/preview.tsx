import { useState } from 'react';
import { exactLine } from '../../client/show-controls.ts';
import type { CommitPreview, PullRequestPreview } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { say } from '../i18n/server/say.ts';
import { Button } from '../ui/button.tsx';
import { Fold } from '../ui/fold.tsx';
import { Badge, FilePath, LineCounts } from '../ui/badges.tsx';
import { Output } from '../ui/output.tsx';

const FIRST_FILES = 100;
const ROW = 'flex min-h-7.5 flex-wrap items-center gap-x-2 px-3 py-1';
const title = (text: string) => <span className="flex-1 text-soft">{text}</span>;

interface Props {
  commit: CommitPreview;
  except: string[];
  onExcept(paths: string[]): void;
}

export function CommitFiles({ commit: { files, refused, omitted, patch }, except, onExcept }: Props) {
  const [limit, setLimit] = useState(FIRST_FILES);
  const byPath = new Map(files.map((file) => [file.path, file]));
  const reasons = new Map(refused.map(({ path, reason }) => [path, reason]));
  const paths = [...new Set([...reasons.keys(), ...except, ...byPath.keys()])].sort();
  // A refused file blocks the commit, so it is never among the hidden ones.
  const shown = paths.filter((path, index) => index < limit || reasons.has(path));
  if (paths.length + omitted.length === 0) return null;
  return (
    <div className="card divide-y">
      <ul aria-label={t('commit.files')} className="max-h-64 overflow-y-auto py-1">
        {shown.map((path) => (
          <li key={path}>
            <label className={`${ROW} hover:bg-wash`}>
              <input
                type="checkbox"
                checked={!except.includes(path)}
                onChange={({ target }) =>
                  onExcept(target.checked ? except.filter((other) => other !== path) : [...except, path])
                }
              />
              <FilePath path={path} />
              {byPath.get(path)?.kind === 'deleted' && <Badge>{t('commit.deleted')}</Badge>}
              <span className="flex-1" />
              {reasons.has(path) && (
                <span className="text-bad">
                  {say(reasons.get(path)!)} {t('commit.untick')}
                </span>
              )}
              {byPath.has(path) && <LineCounts {...byPath.get(path)!} />}
            </label>
          </li>
        ))}
        {omitted.slice(0, limit).map(({ path, reason }) => (
          <li key={`omitted ${path}`} className={ROW}>
            <Badge tone="warn">{t('commit.leftOut')}</Badge>
            <FilePath path={path} />
            <span className="ml-auto text-soft">{say(reason)}</span>
          </li>
        ))}
        {Math.max(paths.length, omitted.length) > limit && (
          <li className={ROW}>
            <Button onClick={() => setLimit(limit * 4)}>{t('common.showMore')}</Button>
          </li>
        )}
      </ul>
      {files.length > 0 && (
        <Fold
          id="commit patch"
          className="px-3 py-2"
          summary={title(t(patch === null ? 'commit.largePatch' : 'commit.patch'))}
        >
          {patch && <Output text={patch} className="border-t" />}
        </Fold>
      )}
    </div>
  );
}

/** What a pull request sends beside the new commit. */
export function PushedParts({ push: { commits, body } }: { push: PullRequestPreview }) {
  return (
    <div className="card divide-y">
      {commits.length > 0 && (
        <Fold
          id="commit earlier"
          initiallyOpen
          className="px-3 py-2"
          summary={title(t('commit.earlier', { count: commits.length }))}
        >
          <Output
            className="border-t"
            text={commits.map(({ id, subject }) => `${id.slice(0, 8)} ${exactLine(subject)}`).join('\n')}
          />
        </Fold>
      )}
      <Fold id="commit body" initiallyOpen className="px-3 py-2" summary={title(t('commit.body'))}>
        <Output text={body} className="border-t" />
      </Fold>
    </div>
  );
}
