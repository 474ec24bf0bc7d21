import { usageError } from '../platform/errors.ts';
import { sentence } from '../platform/sentence.ts';
import type { Mask } from '../sandbox/mask.ts';
import type { Destination } from './destination.ts';
import type { Repository } from './repository.ts';
import { runProgram } from './run-program.ts';

const QUIET = {
  GH_PROMPT_DISABLED: '1',
  GH_NO_UPDATE_NOTIFIER: '1',
  GH_FORCE_TTY: '',
  CLICOLOR_FORCE: '',
  NO_COLOR: '1',
};

/** The user's `gh`, which finds the repository and the login by itself. Each value is joined to its flag, so none can be taken for one. */
export async function gitHub(
  program: string,
  repository: Repository,
  { remote, branch, base }: Destination,
  { mask, signal }: { mask: Mask; signal?: AbortSignal },
) {
  async function gh(args: string[], fix: string, input?: string) {
    const result = await runProgram(program, args, { cwd: repository.top, env: QUIET, input, signal });
    if (result.ok) return String(result.stdout).trim();
    signal?.throwIfAborted();
    throw usageError('gh_failed', sentence`gh failed:\n${mask.text(result.said())}`, fix);
  }
  // The remote may be a fork of the repository that gets the pull request: another remote, or one named to gh.
  const named = await repository.lookUp(['config', '--get', `remote.${remote}.gh-resolved`]);
  const mayBeFork =
    (await repository.line(['remote'])).includes('\n') || process.env.GH_REPO || named?.includes('/');
  const address = await repository.line(['remote', 'get-url', '--push', '--', remote]);
  const owner = mayBeFork ? /^(?:\w+:\/\/[^/]+\/|[^/]+:)([\w.-]+)\/[^/]+\/?$/.exec(address)?.[1] : undefined;

  return {
    /** The address of the branch's open pull request. */
    async findOpen() {
      const args = [
        'pr',
        'list',
        `--head=${branch}`,
        '--state=open',
        '--json=url,isCrossRepository,headRepositoryOwner',
      ];
      const open: {
        url: string;
        isCrossRepository: boolean;
        headRepositoryOwner: { login: string } | null;
      }[] = JSON.parse(
        await gh(
          args,
          'Check `gh auth status`, and that the remote is on GitHub. Nothing was committed or pushed.',
        ),
      );
      // Someone else's fork can have a branch of the same name.
      return open.find(
        (each) =>
          !each.isCrossRepository || each.headRepositoryOwner?.login.toLowerCase() === owner?.toLowerCase(),
      )?.url;
    },
    async create({ title, body, draft }: { title: string; body: string; draft?: boolean }) {
      const head = owner ? `${owner}:${branch}` : branch;
      const args = ['pr', 'create', `--head=${head}`, `--base=${base}`, `--title=${title}`, '--body-file=-'];
      const fix = 'The branch is pushed. Put that right, then try again.';
      return (await gh(draft ? [...args, '--draft'] : args, fix, body)).split('\n').at(-1)!;
    },
  };
}
