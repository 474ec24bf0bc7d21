import { ExternalLink } from 'lucide-react';
import { type ReactNode, useId, useState } from 'react';
import type { CommitRequest, ErrorInfo, PullRequest, PullRequestRequest } from '../../client/index.ts';
import { t } from '../i18n/language.ts';
import { api } from '../state/api.ts';
import { describeFailure } from '../state/failure.ts';
import { useLoaded } from '../state/loaded.ts';
import { readAgain } from '../state/server.ts';
import { Button } from '../ui/button.tsx';
import { closeDialog, Dialog } from '../ui/dialog.tsx';
import { Spinner } from '../ui/badges.tsx';
import { Problem } from '../ui/problem.tsx';
import { showToast } from '../ui/toast.tsx';
import { CommitFiles, PushedParts } from './preview.tsx';

export type Work = Pick<CommitRequest, 'workspace' | 'session_id' | 'task'>;
type Typed = Pick<PullRequestRequest, 'message' | 'title' | 'branch' | 'draft'>;

/** A commit, or with `pushes` a pull request. The request carries the preview's digest, so what is shown is what is sent. */
export function CommitDialog({ work, pushes }: { work: Work; pushes?: boolean }) {
  const form = useId();
  const [except, setExcept] = useState<string[]>([]);
  const [acceptsHazards, setAcceptsHazards] = useState(false);
  const [typed, setTyped] = useState<Typed>({});
  const [sending, setSending] = useState(false);
  const [failure, setFailure] = useState<ErrorInfo>();
  const [opened, setOpened] = useState<PullRequest>();
  const request = { ...work, except, accept_hazards: acceptsHazards };
  const { value, error, fresh } = useLoaded([request, failure], async (signal) => {
    const push = pushes ? await api.previewPullRequest(request, signal) : undefined;
    return { push, commit: push?.commit ?? (await api.previewCommit(request, signal)) };
  });
  const { push, commit } = value ?? {};
  const shown = { message: commit?.message, title: push?.title, branch: push?.branch, ...typed };
  const commits = !!commit?.files.length;
  const isFilled = [commits ? shown.message : '-', ...(push ? [shown.title, shown.branch] : [])].every(
    (text) => text?.trim(),
  );
  const ready = fresh && !sending && isFilled && commit?.refused.length === 0 && (commits || !!push);
  const label = t(pushes ? 'commit.pullRequest' : 'commit.title');

  async function send() {
    const message = commits ? shown.message : undefined;
    if (push)
      return setOpened(
        await api.pullRequest({ ...request, ...shown, message, base: push.base, digest: push.digest }),
      );
    const made = await api.commit({ ...request, message, digest: commit!.digest });
    const paths = made.changed_by_hooks.join(', ');
    showToast({
      title: t('commit.made', { id: made.commit.slice(0, 8) }),
      detail: paths && t('commit.byHooks', { paths }),
      stays: !!paths,
    });
    closeDialog();
  }
  async function submit() {
    if (!ready) return;
    setSending(true);
    await send().then(readAgain, (thrown) => setFailure(describeFailure(thrown)));
    setSending(false);
  }
  const bound = (name: 'message' | 'title' | 'branch') => ({
    value: shown[name],
    onChange: ({ target }: { target: { value: string } }) => setTyped({ ...typed, [name]: target.value }),
  });

  if (opened) return <Opened label={label} pullRequest={opened} />;
  const problem = error ?? failure;
  return (
    <Dialog
      wide
      label={label}
      unsaved={sending || Object.keys(typed).length > 0}
      actions={
        <>
          <Button look="quiet" onClick={closeDialog}>
            {t('common.cancel')}
          </Button>
          <Button type="submit" form={form} look="solid" disabled={!ready}>
            {sending && <Spinner />}
            {t(pushes ? 'commit.push' : 'commit.title')}
          </Button>
        </>
      }
    >
      {problem && (
        <Problem error={problem}>
          {problem.code === 'hazard' ? (
            <Button look="danger" onClick={() => setAcceptsHazards(true)}>
              {t('commit.acceptHazards')}
            </Button>
          ) : undefined}
        </Problem>
      )}
      {!commit && !error && <Spinner />}
      {commit && (
        <form
          id={form}
          className="grid grid-cols-1 gap-3"
          onSubmit={(event) => {
            event.preventDefault();
            void submit();
          }}
        >
          <p className="text-soft">
            {push
              ? t('commit.pushText', { remote: push.remote, base: push.base })
              : t(
                  commits || commit.refused.length > 0 || except.length > 0
                    ? 'commit.text'
                    : 'commit.nothing',
                  { branch: commit.branch ?? 'HEAD' },
                )}
          </p>
          {push && (
            <div className="grid gap-3 sm:grid-cols-[3fr_2fr]">
              <Labelled name={t('commit.pullRequestTitle')}>
                <input className="field" {...bound('title')} />
              </Labelled>
              <Labelled name={t('commit.branch')}>
                <input className="field font-mono text-xs" spellCheck={false} {...bound('branch')} />
              </Labelled>
            </div>
          )}
          {commits && (
            <Labelled name={t('commit.message')}>
              <textarea
                className="field field-sizing-content max-h-40 min-h-14! resize-none"
                {...bound('message')}
              />
            </Labelled>
          )}
          <CommitFiles commit={commit} except={except} onExcept={setExcept} />
          {push && <PushedParts push={push} />}
          {push && (
            <label className="flex items-center gap-2">
              <input
                type="checkbox"
                checked={!!typed.draft}
                onChange={({ target }) => setTyped({ ...typed, draft: target.checked })}
              />
              {t('commit.draft')}
            </label>
          )}
        </form>
      )}
    </Dialog>
  );
}

const Labelled = ({ name, children }: { name: string; children: ReactNode }) => (
  <label className="grid grid-cols-1 gap-1">
    <span className="caption">{name}</span>
    {children}
  </label>
);

const Opened = ({ label, pullRequest: { url, created } }: { label: string; pullRequest: PullRequest }) => (
  <Dialog label={label} actions={<Button onClick={closeDialog}>{t('common.done')}</Button>}>
    <output>{t(created ? 'commit.opened' : 'commit.updated')}</output>
    <a
      href={/^https?:\/\//.test(url) ? url : undefined}
      target="_blank"
      rel="noreferrer"
      className="flex items-center gap-2 wrap-anywhere text-accent underline underline-offset-2"
    >
      <ExternalLink />
      {url}
    </a>
  </Dialog>
);
