import type { Runner } from './runner.ts';

export const swift: Runner = {
  manifest: (folder) => folder.first('Package.swift'),
  checks: (folder, source) =>
    folder.read(source)?.includes('.testTarget(') ? [{ command: 'swift test', folder, source }] : [],
};
