import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { ChildPolicy } from '../policy.ts';
import { inHome, inXdg, separateFolder, shareFolder } from './home-folders.ts';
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

/** Opens what package managers download into, and never a folder of installed programs or settings. */
export function shareCaches(rules: Rules, { workspace, cwd }: ChildPolicy): void {
  const { env } = process;
  const projectHas = (...names: string[]) =>
    names.some((name) => existsSync(join(cwd, name)) || existsSync(join(workspace, name)));
  // A missing folder is made only for a project that will need it.
  const open = (path: string, ...signs: string[]) =>
    rules.set(path, 'write', 'cache', { create: projectHas(...signs) });

  shareFolder(rules, { path: inXdg('CACHE') }, 'cache');
  for (const [name, signs] of Object.entries(USER_CACHES)) {
    open(inXdg('CACHE', name), ...signs);
    if (process.platform === 'darwin') open(inHome('Library/Caches', name), ...signs);
  }
  if (existsSync(inXdg('CACHE', 'pnpm')) || projectHas('pnpm-lock.yaml'))
    separateFolder(rules, inXdg('CACHE', 'pnpm/dlx'), 'cache');

  const npm = env.npm_config_cache || env.NPM_CONFIG_CACHE || inHome('.npm');
  rules.set(npm, 'write', 'cache', { create: true });
  separateFolder(rules, join(npm, '_npx'), 'cache');

  const pnpm = process.platform === 'darwin' ? inHome('Library/pnpm') : inXdg('DATA', 'pnpm');
  open(join(env.PNPM_HOME || pnpm, 'store'), 'pnpm-lock.yaml');
  open(inHome('.yarn/berry'), '.yarnrc.yml');
  open(inHome('.bun/install/cache'), 'bun.lock', 'bun.lockb');
  open(inHome('.m2/repository'), 'pom.xml');
  open(inHome('.nuget/packages'));
  open(join(env.GOPATH?.split(delimiter)[0] || inHome('go'), 'pkg'), 'go.mod', 'go.work');
  for (const name of ['GOMODCACHE', 'GOCACHE', 'PIP_CACHE_DIR', 'UV_CACHE_DIR', 'YARN_CACHE_FOLDER'])
    if (env[name]?.startsWith('/')) open(env[name]);

  const cargo = env.CARGO_HOME || inHome('.cargo');
  for (const name of ['registry', 'git']) open(join(cargo, name), 'Cargo.toml');
  for (const name of ['.package-cache', '.package-cache-mutate']) open(join(cargo, name));

  if (!projectHas('gradlew', 'build.gradle', 'build.gradle.kts')) return;
  const gradle = env.GRADLE_USER_HOME || inHome('.gradle');
  const fresh = /^(daemon|native|workers|notifications|kotlin-profile|\.tmp)$/;
  shareFolder(rules, { path: gradle, kept: ['caches/'], separate: ['wrapper', 'jdks'], fresh }, 'cache');
}
