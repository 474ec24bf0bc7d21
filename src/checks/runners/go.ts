import { captures } from './parse.ts';
import type { Runner } from './runner.ts';

export const go: Runner = {
  manifest: (folder) => folder.first('go.mod', 'go.work'),
  checks: (folder, source) => (source === 'go.mod' ? [{ command: 'go test ./...', folder, source }] : []),
  members(folder) {
    const text = folder.read('go.work');
    return text === null
      ? undefined
      : captures(text, /^(?:use)?[ \t]*"?(?!go |toolchain |use\b|\/\/)([^\s"()]+)"?[ \t]*(?:\/\/.*)?$/gm);
  },
  dependencies(folder) {
    const text = folder.read('go.mod');
    // Within a go.work, a module can import another that it does not require. So each may need them all.
    const work = folder.above.find(({ names }) => names.includes('go.work'));
    return { name: work?.path, names: work ? [work.path] : [], paths: captures(text, /=>\s*"?(\.[^\s"]*)/g) };
  },
};
