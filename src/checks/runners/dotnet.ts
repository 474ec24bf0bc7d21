import type { Folder } from '../packages/snapshot-folder.ts';
import { quote, type Runner } from './runner.ts';

const solutionIn = ({ names }: Folder) => names.find((name) => /\.slnx?$/.test(name));

export const dotnet: Runner = {
  manifest: (folder) => solutionIn(folder) ?? folder.names.find((name) => /\.(cs|fs|vb)proj$/.test(name)),
  checks(own, project) {
    const folder = own.above.find(solutionIn) ?? own;
    const source = solutionIn(folder) ?? project;
    // On a project that is no test project, `dotnet test` succeeds and says nothing.
    const hasTests = solutionIn(folder) || /Test\.Sdk|MSTest|xunit|NUnit|TUnit/.test(own.read(project) ?? '');
    return hasTests ? [{ command: `dotnet test ${quote(`./${source}`)}`, folder, source }] : [];
  },
};
