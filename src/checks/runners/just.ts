import type { Runner } from './runner.ts';

/** A recipe that needs no argument: each parameter has a default, or is optional. */
const TEST_RECIPE = /^@?test( +(\*\$?[\w-]+|[$+*]*[\w-]+=\S+))* *:(?!=)/m;

export const just: Runner = {
  wraps: true,
  manifest: (folder) =>
    folder.names.find((name) => /^\.?justfile$/i.test(name) && TEST_RECIPE.test(folder.read(name) ?? '')),
  checks: (folder, source) => [{ command: 'just test', folder, source }],
};
