import type { Folder } from '../packages/snapshot-folder.ts';
import { projectProgram, type Runner, WINDOWS } from './runner.ts';

const SETTINGS = ['settings.gradle.kts', 'settings.gradle'];
const manifest = (folder: Folder) => folder.first('build.gradle.kts', 'build.gradle', ...SETTINGS);

export const gradle: Runner = {
  manifest,
  checks(own) {
    const folder = own.above.find((above) => above.first(...SETTINGS)) ?? own;
    const program = projectProgram(folder, WINDOWS ? 'gradlew.bat' : 'gradlew') ?? 'gradle';
    return [{ command: `${program} test`, folder, source: manifest(folder)! }];
  },
};
