import type { Folder } from '../packages/snapshot-folder.ts';
import { buildRoot, type Runner, WINDOWS } from './runner.ts';

const source = 'CMakeLists.txt';
const says = (folder: Folder, pattern: RegExp) => pattern.test(folder.read(source) ?? '');
const isProject = (folder: Folder) => says(folder, /^\s*project\s*\(/im);
const buildAndTest = (build: string) =>
  `cmake --build ${build} && ctest --test-dir ${build} --output-on-failure`;

export const cmake: Runner = {
  wraps: true,
  manifest: (folder) => (isProject(folder) ? source : undefined),
  checks(own) {
    const folder = buildRoot(own, isProject);
    if (!says(folder, /^\s*(enable_testing\s*\(|include\s*\(\s*CTest\b)/im)) return [];
    if (folder.has('build/CMakeCache.txt')) return [{ command: buildAndTest('build'), folder, source }];
    // A project that has no build folder is not given one.
    const command = `B=$(mktemp -d) && trap 'rm -rf "$B"' EXIT && cmake -B "$B" && ${buildAndTest('"$B"')}`;
    return WINDOWS ? [] : [{ command, folder, source }];
  },
};
