import { buildRoot, projectProgram, type Runner, WINDOWS } from './runner.ts';

export const maven: Runner = {
  manifest: (folder) => folder.first('pom.xml'),
  checks(own, source) {
    const folder = buildRoot(own, (above) => above.read(source)?.includes('<module>'));
    const program = projectProgram(folder, WINDOWS ? 'mvnw.cmd' : 'mvnw') ?? 'mvn';
    return [{ command: `${program} -B test`, folder, source }];
  },
};
