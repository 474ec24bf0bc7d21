import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { git, tempFolder, writeFiles } from './tree.ts';

/** Gives a repository an `origin` that has its main branch. gh reads its address, and git reaches a local folder by it. */
export function addRemote(workspace) {
  const remote = tempFolder();
  git(remote, 'init', '-q', '--bare', '-b', 'main');
  git(workspace, 'config', 'ssh.variant', 'simple');
  git(workspace, 'config', 'core.sshCommand', `sh -c 'exec "\${2%% *}" ${remote}' ssh`);
  git(workspace, 'remote', 'add', 'origin', 'git@github.localhost:shop/cart.git');
  git(workspace, 'push', '-q', '-u', 'origin', 'main');
  return remote;
}

/**
 * A stand-in for GitHub's API. With `env`, the real gh sends every request to its socket, and so reaches no network.
 * `failing` is the name of a query to refuse.
 */
export async function startGitHub() {
  const folder = tempFolder();
  const socket = join(folder, 'api');
  writeFiles(folder, { 'config.yml': `http_unix_socket: ${socket}\n` });
  const env = {
    GH_CONFIG_DIR: folder,
    GH_HOST: 'github.localhost',

    GH_TOKEN: 'stand-in-token',
    GH_ENTERPRISE_TOKEN: 'stand-in-token',
  };
  const api = { env, pulls: [], failing: null };
  const open = (branch) => ({
    repository: {
      pullRequests: {
        nodes: api.pulls
          .filter(({ headRefName }) => headRefName === branch)
          .map(({ url, headRefName, baseRefName }) => ({
            url,
            headRefName,
            baseRefName,
            state: 'OPEN',
            isCrossRepository: false,
          })),
        pageInfo: { hasNextPage: false },
      },
    },
  });
  const repository = {
    id: 'R1',
    name: 'cart',
    owner: { login: 'shop' },
    viewerPermission: 'WRITE',
    defaultBranchRef: { name: 'main' },
  };
  const answers = {
    RepositoryNetwork: () => ({ viewer: { login: 'shop' }, repo_000: repository }),
    RepositoryInfo: () => ({ repository }),
    PullRequestList: ({ headBranch }) => open(headBranch),
    PullRequestForBranch: ({ headRefName }) => open(headRefName),
    PullRequestCreate({ input }) {
      const url = `http://github.localhost/shop/cart/pull/${api.pulls.length + 1}`;
      api.pulls.push({ ...input, url });
      return { createPullRequest: { pullRequest: { id: 'P1', url } } };
    },
  };
  const server = createServer(async (request, response) => {
    const { query = '', variables } = await json(request).catch(() => ({}));
    const name = /(?:query|mutation) (\w+)/.exec(query)?.[1];
    const refusal = { errors: [{ message: `The stand-in refuses ${name ?? request.url}` }] };
    response.setHeader('content-type', 'application/json');
    response.end(
      JSON.stringify(answers[name] && name !== api.failing ? { data: answers[name](variables) } : refusal),
    );
  });
  await once(server.listen(socket), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return api;
}
