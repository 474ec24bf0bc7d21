import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { namesIn, realPath } from '../../platform/real-path.ts';
import type { ChildPolicy } from '../policy.ts';
import { inHome, inXdg, separateFolder, shareFolder } from './home-folders.ts';
import { pnpmStore } from './pnpm-store.ts';
import type { Rules } from './rules.ts';

/** Folders of the user's cache, each with the project files that show a need for it. */
const USER_CACHES: Record<string, string[]> = {
  pip: ['requirements.txt', 'pyproject.toml'],
  uv: ['uv.lock'],
  'go-build': ['go.mod', 'go.work'],
  yarn: ['yarn.lock'],
  pnpm: ['pnpm-lock.yaml'],
  deno: ['deno.json', 'deno.jsonc'],
  composer: ['composer.json'],
  zig: ['build.zig'],
  'node-gyp': [],
  ccache: [],
  sccache: [],
  typescript: [],
  'golangci-lint': [],
  staticcheck: [],
  'coursier/v1': [],
  'pypoetry/cache': [],
  'pypoetry/artifacts': [],
};

const isInstalled = (program: string) =>
  (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));

/** Opens what package managers download into, and never a folder of installed programs or settings. */
export function shareCaches(rules: Rules, { workspace, cwd }: ChildPolicy): void {
  const { env } = process;
  const projectHas = (...names: string[]) =>
    names.some((name) => existsSync(join(cwd, name)) || existsSync(join(workspace, name)));
  // A missing folder is made only for a project that will need it.
  const open = (path: string, ...signs: string[]) =>
    rules.set(path, 'write', 'cache', { create: projectHas(...signs) });

  shareFolder(rules, { path: inXdg('CACHE'), redirect: { variable: 'XDG_CACHE_HOME' } }, 'cache');
  for (const [name, signs] of Object.entries(USER_CACHES)) {
    open(inXdg('CACHE', name), ...signs);
    if (process.platform === 'darwin') open(inHome('Library/Caches', name), ...signs);
  }
  // Chrome will not start without a folder for its profile, and the user's own is hidden.
  rules.variables.CHROME_CONFIG_HOME = inXdg('CACHE', 'sandboxed-chrome');
  if (existsSync(inXdg('CACHE', 'pnpm')) || projectHas('pnpm-lock.yaml'))
    separateFolder(rules, inXdg('CACHE', 'pnpm/dlx'), 'cache');

  const npm = env.npm_config_cache || env.NPM_CONFIG_CACHE || inHome('.npm');
  rules.set(npm, 'write', 'cache', {
    create: true,
    redirect: { variable: 'npm_config_cache', shared: ['_cacache'] },
  });
  separateFolder(rules, join(npm, '_npx'), 'cache');

  // A project that has yet to choose may use any package manager that is installed.
  const signsOf = (program: string, ...names: string[]) =>
    isInstalled(program) ? [...names, 'package.json'] : names;
  const store = pnpmStore(workspace);
  open(store.path, ...signsOf('pnpm', 'pnpm-lock.yaml'));
  if (!store.isChosen && (existsSync(store.path) || projectHas(...signsOf('pnpm', 'pnpm-lock.yaml')))) {
    rules.variables.pnpm_config_store_dir = store.path;
    // Before version 11. npm warns of this one.
    if (projectHas('pnpm-lock.yaml')) rules.variables.npm_config_store_dir = store.path;
  }
  open(inHome('.yarn/berry'), ...signsOf('yarn', '.yarnrc.yml'));
  open(inHome('.bun/install/cache'), ...signsOf('bun', 'bun.lock', 'bun.lockb'));
  open(inHome('.m2/repository'), 'pom.xml');
  open(inHome('.nuget/packages'));
  open(join(env.GOPATH?.split(delimiter)[0] || inHome('go'), 'pkg'), 'go.mod', 'go.work');
  for (const name of ['GOMODCACHE', 'GOCACHE', 'PIP_CACHE_DIR', 'UV_CACHE_DIR', 'YARN_CACHE_FOLDER'])
    if (env[name]?.startsWith('/')) open(env[name]);

  const cargo = env.CARGO_HOME || inHome('.cargo');
  for (const name of ['registry', 'git']) open(join(cargo, name), 'Cargo.toml');
  for (const name of ['.package-cache', '.package-cache-mutate'])
    rules.set(join(cargo, name), 'write', 'cache', { create: projectHas('Cargo.toml') && 'file' });

  // `uvx` locks this folder, and finds the installed tools in it.
  const tools = {
    path: env.UV_TOOL_DIR || inXdg('DATA', 'uv/tools'),
    fresh: /^\./,
    redirect: { variable: 'UV_TOOL_DIR' },
  };
  if (isInstalled('uv')) {
    shareFolder(rules, tools, 'cache');
    // Python versions that are installed are used; without any, sandboxed children share their own.
    const pythons = env.UV_PYTHON_INSTALL_DIR || inXdg('DATA', 'uv/python');
    const redirect = { variable: 'UV_PYTHON_INSTALL_DIR' };
    if (namesIn(pythons).length === 0) separateFolder(rules, pythons, 'cache', { redirect });
    else shareFolder(rules, { path: pythons, fresh: /^\./, redirect }, 'cache');
  }
  if (projectHas('.pre-commit-config.yaml')) sharePreCommit(rules);

  if (!projectHas('gradlew', 'build.gradle', 'build.gradle.kts')) return;
  const gradle = env.GRADLE_USER_HOME || inHome('.gradle');
  const fresh = /^(daemon|native|workers|notifications|kotlin-profile|\.tmp)$/;
  shareFolder(
    rules,
    {
      path: gradle,
      kept: ['caches/'],
      separate: ['wrapper', 'jdks'],
      fresh,
      redirect: { variable: 'GRADLE_USER_HOME' },
    },
    'cache',
  );
}

/** It keeps the hooks' programs here, and the user's unstaged edits while a hook runs. Installed hooks are used as they are. */
function sharePreCommit(rules: Rules): void {
  const folder = realPath(process.env.PRE_COMMIT_HOME || inXdg('CACHE', 'pre-commit'));
  if (!folder) return;
  separateFolder(rules, folder, 'cache', { seed: 'db.db', redirect: { variable: 'PRE_COMMIT_HOME' } });
  for (const name of namesIn(folder)) if (name.startsWith('repo')) rules.show(join(folder, name), 'cache');
}
