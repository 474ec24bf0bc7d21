import { GitCommitHorizontal, GitPullRequestArrow } from 'lucide-react';
import { t } from '../i18n/language.ts';
import { openDialog } from '../ui/dialog.tsx';
import { CommitDialog, type Work } from './dialog.tsx';

export const commitActions = (work: Work) => [
  { name: t('commit.title'), icon: GitCommitHorizontal, run: () => openDialog(<CommitDialog work={work} />) },
  {
    name: t('commit.pullRequest'),
    icon: GitPullRequestArrow,
    run: () => openDialog(<CommitDialog work={work} pushes />),
  },
];
