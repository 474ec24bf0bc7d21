import { posix } from 'node:path';

const CACHE =
  /(^|\/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.nyc_output|\.turbo|\.gradle|node_modules\/\.(cache|vite|vite-temp|vitest))(\/|$)|(\.tsbuildinfo|\.eslintcache|\.DS_Store|(^|\/)\.coverage)$/;
const BUILD_OUTPUT = /(^|\/)(dist|build|out|target|coverage|htmlcov|test-results|\.next|\.tox|\.nox)\//;
const CODE =
  /\.([cm]?[jt]sx?|vue|svelte|astro|py|go|rs|java|kts?|scala|groovy|rb|php|cs|fs|swift|dart|zig|exs?|erl|c|cc|cpp|cxx|h|hh|hpp|sh|bats|lua|pl|t)$/;

const TEST_FOLDER =
  /(^|\/)(tests?|__tests__|e2e|testdata|__(snapshots|fixtures|mocks)__|(test[-_]?)?fixtures)\//i;
const TEST_NAME =
  /([._-]test|\.spec)s?\.\w+$|_spec\.(rb|lua)$|^tests?([._-].*)?\.\w+$|[a-z\d](Tests?|IT)\.\w+$|^Test[A-Z]\w*\.java$/;
// Among the sources, "spec" is as often a specification.
const SPEC_FOLDER = /^(?!(.*\/)?(src|lib|pkg|internal)\/(.*\/)?specs?\/)(.*\/)?specs?\//;
const JVM_SOURCE = /^(?!(.*\/)?tests?\/(.*\/)?src\/main\/)(.*\/)?src\/main\/(java|kotlin|scala|groovy)\//;

export const isCache = (path: string) => CACHE.test(path);
export const isBuildOutput = (path: string) => BUILD_OUTPUT.test(path);
export const isCode = (path: string) => CODE.test(path);
export const isProse = (path: string) => /\.(md|rst|adoc)$|(^|\/)(LICEN[SC]E|README)(\.txt)?$/.test(path);
export const isInTestFolder = (path: string) => TEST_FOLDER.test(path) || SPEC_FOLDER.test(path);

/** A test, or what only tests read: a helper, a snapshot, a fixture. */
export function isTestFile({ path, ignored }: { path: string; ignored: boolean }): boolean {
  const name = posix.basename(path);
  if (name.endsWith('.snap') || name.endsWith('.snapshot')) return true;
  if (JVM_SOURCE.test(path)) return false;
  if (isCode(name)) return isInTestFolder(path) || TEST_NAME.test(name);
  const folder = TEST_FOLDER.exec(path);
  // Tests write ignored files beside themselves, and builds write reports into folders named for tests.
  if (ignored || !folder || /^readme|\.log$/i.test(name)) return false;
  return !isBuildOutput(path.slice(0, folder.index + 1));
}

/** The folder and name of the installed package that holds this path, or of the launcher that it is. */
export function installedPackage(path: string): { root: string; name: string; launcher: boolean } | null {
  const launcher = /^(?:.*\/)?(?:node_modules\/\.bin|\.?venv\/(?:bin|Scripts))\/([^/]+)$/.exec(path);
  if (launcher) return { root: path, name: launcher[1]!.replace(/\.(cmd|ps1|exe)$/, ''), launcher: true };
  const inside = /^(?:.*\/)?(?:node_modules|site-packages)\/((?:@[^/]+\/)?[^/]+)/.exec(path);
  return inside && { root: inside[0], name: inside[1]!, launcher: false };
}
