import { buildRoot, type Runner } from './runner.ts';

export const mix: Runner = {
  manifest: (folder) => folder.first('mix.exs'),
  checks(own, source) {
    const folder = buildRoot(own, (above) => above.read(source)?.includes('apps_path:'));
    return [{ command: 'mix test', folder, source }];
  },
};
