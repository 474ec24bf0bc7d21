import { refuseUnready } from '../../commits/plan-commit.ts';
import type { Change } from '../../contract/change.ts';
import type { CommitPreview, PullRequestPreview, PullRequestRequest } from '../../contract/commit.ts';
import { ChimeraError } from '../../platform/errors.ts';
import { oneLine } from '../../platform/terminal-text.ts';
import { changesSection, shortId } from '../../turns/report/receipt.ts';
import { counted, joined, listing, pathItems, type Section } from '../../turns/report/section.ts';
import { confirm } from '../ask.ts';
import { EXIT } from '../exit-code.ts';
import type { Flags } from '../flags.ts';
import { canAsk } from '../follow.ts';
import { err, out, printJson } from '../output.ts';
import { paintPatch } from '../render/patch.ts';
import { printSections } from '../render/sections.ts';
import { type Context, withApp } from '../with-app.ts';
import { existingPath } from '../workspace-path.ts';

interface CommitFlags
  extends
    Flags,
    Pick<PullRequestRequest, 'message' | 'task' | 'except' | 'title' | 'branch' | 'base' | 'draft'> {
  session?: string;
  acceptHazards?: boolean;
  dryRun?: boolean;
  yes?: boolean;
}

export const commit = (flags: CommitFlags) =>
  withApp(flags, async (context) => {
    const { app, signal } = context;
    const request = requestOf(context, flags);
    const preview = await app.previewCommit(request, signal);
    if (flags.dryRun) return printDryRun(flags, preview, preview, commitSections(preview));
    printSections(err, commitSections(preview));
    refuseUnready(preview, preview.digest, request);
    if (preview.files.length > 0) await ask('Commit this?', flags, signal);
    const made = await app.commit({ ...request, digest: preview.digest }, signal);
    const byHooks = made.changed_by_hooks.map((subject) => ({ subject }));
    printSections(err, listing('Hooks', 'warn', 'changed these in the commit', byHooks));
    if (flags.json) printJson(made);
    else out.line(`Committed ${shortId(made.commit)} on ${oneLine(made.branch ?? 'a detached HEAD')}.`);
    return EXIT.done;
  });

export const pr = (flags: CommitFlags) =>
  withApp(flags, async (context) => {
    const { app, signal } = context;
    const { title, branch, base, draft } = flags;
    const request = { ...requestOf(context, flags), title, branch, base, draft };
    const preview = await app.previewPullRequest(request, signal);
    if (flags.dryRun) return printDryRun(flags, preview, preview.commit, pullRequestSections(preview));
    printSections(err, pullRequestSections(preview));
    refuseUnready(preview.commit, preview.digest, request);
    await ask('Push this, and open the pull request?', flags, signal);
    const opened = await app.pullRequest({ ...request, digest: preview.digest }, signal);
    if (!opened.created)
      err.line('The branch has a pull request already. Its title and body stay as they are.');
    if (flags.json) printJson(opened);
    else out.line(oneLine(opened.url));
    return EXIT.done;
  });

const requestOf = (context: Context, { session, task, message, except, acceptHazards }: CommitFlags) => ({
  session_id: session,
  task,
  message,
  except: except?.map((path) => existingPath(path, context)),
  accept_hazards: acceptHazards,
});

/** In a script, running the command is the consent. */
async function ask(question: string, { yes }: CommitFlags, signal: AbortSignal) {
  if (yes || !canAsk() || (await confirm(question, signal))) return;
  throw new ChimeraError('cancelled', {
    code: 'cancelled',
    message: 'Nothing was done.',
    fix: 'Answer y to go on.',
  });
}

function printDryRun({ json }: CommitFlags, preview: object, { patch }: CommitPreview, sections: Section[]) {
  if (json) printJson(preview);
  else {
    printSections(out, sections);
    out.write(patch === null ? 'The patch is too large to show.\n' : paintPatch(out, patch));
  }
  return EXIT.done;
}

function commitSections({ files, message, refused, omitted }: CommitPreview): Section[] {
  const changes = files.map((file): Change => ({
    ...file,
    by: 'executor',
    reported: true,
    ignored: false,
    binary: file.added === null,
    outside_write_region: false,
  }));
  const listed = { ...changesSection({ changes, executor: 'command' }, true), label: 'Commit' };
  return [
    ...(files.length > 0 ? [listed, { label: 'Message', summary: '', output: message }] : []),
    ...listing('Left out', 'warn', '', pathItems(omitted)),
    ...listing('Refused', 'bad', '', pathItems(refused)),
  ];
}

const pullRequestSections = ({
  commit,
  commits,
  remote,
  branch,
  base,
  title,
  body,
}: PullRequestPreview): Section[] => [
  { label: 'Push', summary: `to ${branch} on ${remote}, to merge into ${base}` },
  ...listing(
    'Earlier',
    'warn',
    `${counted(commits.length, 'commit')} that ${remote} lacks`,
    commits.map(({ id, subject, paths }) => ({
      subject: shortId(id),
      note: joined(subject, counted(paths.length, 'file')),
    })),
  ),
  ...commitSections(commit),
  { label: 'Title', summary: title },
  { label: 'Body', summary: '', output: body },
];
